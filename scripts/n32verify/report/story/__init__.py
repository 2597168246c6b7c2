"""An attack or an honest run, told in the description's own words. It knows no output format."""
