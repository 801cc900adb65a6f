site_name: vehicle_sim
theme: readthedocs
hooks: [scripts/manual_hooks.py]
markdown_extensions: [tables]
validation: {omitted_files: warn, anchors: warn}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options: {show_root_heading: true, show_source: false, heading_level: 3, merge_init_into_class: true}
nav:
  - index.md
  - setup.md
  - Tutorials: [tutorial-nav2.md, tutorial-racing.md]
  - Your vehicle and its world:
      [importing.md, choosing-a-model.md, fitting.md, own-model.md, world.md, recipes.md]
  - Your controller: [testing.md, evaluating.md, missions.md, results.md, troubleshooting.md]
  - Reference: [parameters.md, node.md, time.md, command-line.md, python.md, api.md, models.md]
  - About: [validation.md, performance.md, architecture.md]
