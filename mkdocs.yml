site_name: forehear
strict: true
exclude_docs: evidence/replications/index.html
validation:
  anchors: warn
  omitted_files: warn

theme:
  name: readthedocs
  highlightjs: false

nav:
  - index.md
  - Tutorials:
      - Your first result: tutorials/first.md
      - From BIDS to a group result: tutorials/eeg.md
      - From MIDI files to regressors: tutorials/melodies.md
      - A new experiment: tutorials/experiments.md
      - Two groups' psychometric functions: tutorials/groups.md
      - A PsychoPy export: tutorials/psychopy.md
  - Guides:
      - expect: guides/expect.md
      - expect on a recording: guides/sounds.md
      - pitch: guides/tracking.md
      - A page that plays: guides/player.md
      - stimuli: guides/stimuli.md
      - fit, simulate, recover: guides/fit.md
      - Groups and power: guides/groups.md
      - An experiment on your sounds: guides/custom.md
      - Adaptive trials: guides/adaptive.md
      - Adaptive trials in a browser: guides/adaptive-experiments.md
      - eeg: guides/eeg.md
      - replicate: guides/replicate.md
      - Your own models: guides/extending.md
  - Models:
      - Choosing a listener: models/listeners.md
      - D-REX: models/drex.md
      - Layers over time scales: models/layered.md
      - Melody: models/melody.md
      - The memory listener: models/memory.md
      - PPM: models/ppm.md
      - Change detection: models/change.md
      - Speeded detection: models/speeded.md
      - Psychometric functions: models/psychometric.md
      - Ratings and precision: models/ratings.md
      - Pitch: models/pitch.md
      - Shepard and simultaneous tones: models/chords.md
      - Contraction: models/contraction.md
      - Additive regression: models/gp.md
      - GPFA: models/gpfa.md
  - Evidence:
      - evidence/figures.md
      - evidence/replications/gallery.md
  - Reference:
      - reference/glossary.md
      - reference/results.md
      - reference/commands.md
      - Python API:
          - Overview: reference/api.md
          - Expectation: reference/api/expectation.md
          - Pitch: reference/api/pitch.md
          - Stimuli and experiments: reference/api/experiments.md
          - Fitting responses: reference/api/fitting.md
          - EEG, MEG and spikes: reference/api/brains.md
          - Results and files: reference/api/results.md
      - reference/matlab.md
      - reference/idyom.md
      - reference/architecture.md

markdown_extensions:
  - pymdownx.superfences
  - pymdownx.arithmatex: { generic: true }

extra_css: [site.css]
extra_javascript:
  - https://cdnjs.cloudflare.com/ajax/libs/mathjax/3.2.2/es5/tex-chtml.min.js

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            heading_level: 3
            show_root_heading: true
            show_source: false
            unwrap_annotated: true
