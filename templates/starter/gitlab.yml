# Written by `n32verify init`. This job is untested on GitLab CI: watch its first run.
# Set the CI/CD variable N32VERIFY_SOURCE to what pip should install: n32verify's git+https URL with a
# tag, or the path of a wheel. If the suite is not at the top of the repository, add `--suite DIR`.
n32verify:
  image: nixos/nix
  variables:
    NIX_CONFIG: "experimental-features = nix-command flakes"
  before_script:
    - nix profile install nixpkgs#proverif nixpkgs#tamarin-prover nixpkgs#python3
    - python3 -m venv .venv
    - .venv/bin/pip install "${N32VERIFY_SOURCE:?set the CI/CD variable N32VERIFY_SOURCE}"
  script:
    - .venv/bin/n32verify verify --require-provers
  artifacts:
    when: always
    paths:
      - reports/latest
    reports:
      junit: reports/latest/junit.xml
