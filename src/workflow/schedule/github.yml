# Made by `linkfarm schedule github`. In the repository's settings, let Pages deploy from GitHub Actions.
name: nightly

on:
  schedule:
    - cron: "<cron>"
  workflow_dispatch:

permissions:
  contents: read

concurrency: linkfarm-nightly

env:
  LINKFARM_GIT: ${{ vars.LINKFARM_GIT }}

jobs:
  shard: #sharded
    runs-on: ubuntu-latest #sharded
    strategy: #sharded
      fail-fast: false #sharded
      matrix: #sharded
        shard: [<numbers>] #sharded
    steps: #sharded
      - uses: actions/checkout@v4 #sharded
      - name: Install linkfarm #sharded
        run: | #sharded
          <install> #sharded
      - name: Run one shard #sharded
        # Unexpected and indeterminate cells are judged once the shards are merged. #sharded
        run: | #sharded
          <linkfarm> run --shard ${{ matrix.shard }}/<shards> --reports shard || test -d shard/runs #sharded
      - uses: actions/upload-artifact@v4 #sharded
        with: #sharded
          name: shard-${{ matrix.shard }} #sharded
          path: shard #sharded
 #sharded
  nightly:
    needs: shard #sharded
    if: ${{ !cancelled() }} #sharded
    runs-on: ubuntu-latest
    outputs:
      report: ${{ steps.report.outcome }}
    steps:
      - uses: actions/checkout@v4
      - name: Install linkfarm
        run: |
          <install>
      - name: Restore the history
        uses: actions/cache/restore@v4
        with:
          path: <reports>
          key: linkfarm-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: linkfarm-history-
      - uses: actions/download-artifact@v4 #sharded
        with: #sharded
          pattern: shard-* #sharded
          path: shards #sharded
      - name: Run the matrix #whole
      - name: Merge the shards #sharded
        env:
          LINKFARM_WEBHOOK_URL: ${{ secrets.LINKFARM_WEBHOOK_URL }}
        run: |
          <linkfarm> nightly --reports <reports> #whole
          <linkfarm> nightly --reports <reports> --merge shards/* #sharded
      - name: Save the history, also after a regression
        if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: <reports>
          key: linkfarm-history-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Upload the report
        id: report
        if: ${{ !cancelled() && hashFiles('<reports>/index.html') != '' }}
        uses: actions/upload-pages-artifact@v3
        with:
          path: <reports>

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
