# Made by `linkfarm schedule github`. In the repository's settings, let Pages deploy from GitHub Actions.
name: nightly

on:
  schedule:
    - cron: "15 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: linkfarm-nightly

env:
  LINKFARM_GIT: ${{ vars.LINKFARM_GIT }}

jobs:
  nightly:
    runs-on: ubuntu-latest
    outputs:
      report: ${{ steps.report.outcome }}
    steps:
      - uses: actions/checkout@v4
      - name: Install linkfarm
        run: |
          cargo install --locked --path .
      - name: Restore the history
        uses: actions/cache/restore@v4
        with:
          path: reports
          key: linkfarm-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: linkfarm-history-
      - name: Run the matrix
        env:
          LINKFARM_WEBHOOK_URL: ${{ secrets.LINKFARM_WEBHOOK_URL }}
        run: |
          linkfarm nightly --reports reports
      - name: Save the history, also after a regression
        if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: reports
          key: linkfarm-history-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Upload the report
        id: report
        if: ${{ !cancelled() && hashFiles('reports/index.html') != '' }}
        uses: actions/upload-pages-artifact@v3
        with:
          path: reports

  publish:
    needs: nightly
    if: ${{ !cancelled() && needs.nightly.outputs.report == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
