site_name: vehicle_sim
# Code is highlighted as the manual is built, so that its pages load nothing from elsewhere.
theme: {name: readthedocs, highlightjs: false}
extra_css: [manual.css]
hooks: [scripts/manual_hooks.py]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.highlight: {noclasses: true}
validation: {omitted_files: warn, anchors: warn}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            show_root_heading: true
            show_source: false
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            members_order: source
nav:
  - index.md
  - setup.md
  - Tutorials:
      - From a URDF to a Nav2 check: tutorial-nav2.md
      - From a race line to a tuned controller: tutorial-racing.md
  - Your vehicle and its world:
      [importing.md, choosing-a-model.md, fitting.md, own-model.md, world.md, recipes.md]
  - Your controller: [testing.md, evaluating.md, missions.md, results.md, troubleshooting.md]
  - Reference: [parameters.md, node.md, time.md, command-line.md, python.md, api.md, models.md]
  - About: [validation.md, performance.md, architecture.md]
