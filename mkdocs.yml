site_name: RecArena
site_description: Fair, fast, tuned leaderboards for recommender models
site_dir: dist/site
hooks: [.ci/docs_hooks.py]
watch: [README.md, CONTRIBUTING.md, benchmark, plugins]

theme:
  name: mkdocs
  navigation_depth: 3

nav:
  - Home: index.md
  - Tutorials:
      - Plugins of your own: tutorial.md
      - From a new model to a paper: paper.md
      - A shop's log: shop.md
  - Manual:
      - Suites: suites.md
      - Data: data.md
      - Datasets: datasets.md
      - Protocol: protocol.md
      - Running: running.md
      - Boards: boards.md
      - Several datasets: several.md
      - Outside systems: outside.md
      - Plugins: plugins.md
  - Models:
      - Built-in models: models.md
      - RecBole's models: recbole.md
      - transformer_kmeans: models/transformer_kmeans.md
      - mbt4r: models/mbt4r.md
      - cfn: models/cfn.md
      - kclique: models/kclique.md
      - dual_dnn: models/dual_dnn.md
      - tiger: models/tiger.md
      - Cheap baselines: models/baselines.md
      - Other networks: models/networks.md
  - Results:
      - Published boards: results/README.md
      - Findings: findings.md
      - The papers' claims: papers.md
      - Performance: performance.md
  - Reference:
      - Commands: cli.md
      - recarena: api/recarena.md
      - recarena.nn: api/nn.md
      - recarena.testing and adapt: api/testing.md
      - Glossary: glossary.md
  - Development:
      - Architecture: architecture.md
      - Contributing: CONTRIBUTING.md
      - Changelog: CHANGELOG.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [benchmark, plugins]
          options:
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
