# Written by `n32verify init`. This job is untested on GitHub Actions: watch its first run.
# Set the repository variable N32VERIFY_SOURCE to what pip should install: n32verify's git+https URL
# with a tag, or the path of a wheel. If the suite is not at the top of the repository, move this file to
# the top's .github/workflows/ and add `--suite DIR`.
name: n32verify

on: [push, pull_request]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    env:
      N32VERIFY_SOURCE: ${{ vars.N32VERIFY_SOURCE }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: cachix/install-nix-action@v31
      - name: Install the provers
        run: nix profile install nixpkgs#proverif nixpkgs#tamarin-prover
      - name: Install n32verify
        run: pip install "${N32VERIFY_SOURCE:?set the repository variable N32VERIFY_SOURCE}"
      - name: Verify
        run: n32verify verify --require-provers
      - name: Show the summary
        if: always()
        run: if [ -f reports/latest/summary.md ]; then cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: n32verify-report
          path: reports/latest
