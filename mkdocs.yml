site_name: swarmfuse
site_description: Global optimisation and curve fitting of plain Python functions, compiled for CPUs and GPUs

theme:
  name: material
  font: false  # the site loads nothing from other hosts
  features: [navigation.sections, navigation.footer, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            members_order: source
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

validation:  # --strict turns each warning into an error
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - Using swarmfuse:
      - devices.md
      - guide.md
      - variables.md
      - fitting.md
      - uncertainties.md
      - from-curve-fit.md
      - fronts.md
      - compiler.md
      - libraries.md
      - solvers.md
      - long-searches.md
      - costly.md
      - cli.md
      - plots.md
      - scipy.md
      - functions.md
  - Methods:
      - choosing.md
      - methods/auto.md
      - methods/discrete.md
      - Local solvers: methods/local.md
      - methods/model-based.md
      - methods/fit.md
      - methods/cmaes.md
      - methods/de.md
      - methods/pso.md
      - methods/ga.md
      - methods/cuckoo.md
      - methods/multiswarm.md
      - extending.md
  - Reference:
      - api.md
      - glossary.md
      - limits.md
      - performance.md
      - papers.md
  - Internals:
      - internals/architecture.md
      - internals/one-call.md
      - internals/phases.md
      - internals/kernels.md
      - internals/builds.md
      - internals/compiler.md
      - internals/ode.md
