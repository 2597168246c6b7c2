"""Message sequence charts, laid out once and drawn as SVG or as Word shapes."""
