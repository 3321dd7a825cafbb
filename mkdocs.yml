site_name: forehear
strict: true
exclude_docs: replications/index.html
validation:
  anchors: warn
  omitted_files: warn

theme:
  name: readthedocs
  highlightjs: false

nav:
  - index.md
  - Tutorials:
      - From BIDS to a group result: tutorials/eeg.md
      - From MIDI files to regressors: tutorials/melodies.md
      - A new experiment: experiments.md
      - An experiment on your sounds: custom.md
      - Two groups' psychometric functions: tutorials/groups.md
      - A PsychoPy export: tutorials/psychopy.md
  - Verbs:
      - expect: expect.md
      - expect on a recording: sounds.md
      - pitch: tracking.md
      - stimuli: stimuli.md
      - fit, simulate, recover: fit.md
      - Groups and power: groups.md
      - eeg: eeg.md
      - replicate: replicate.md
  - Models:
      - Choosing a listener: listeners.md
      - D-REX: drex.md
      - Layers over time scales: layered.md
      - Melody: melody.md
      - The memory listener: memory.md
      - PPM: ppm.md
      - Change detection: change.md
      - Speeded detection: speeded.md
      - Psychometric functions: psychometric.md
      - Adaptive trials: adaptive.md
      - Ratings and precision: ratings.md
      - Pitch: pitch.md
      - Shepard and simultaneous tones: chords.md
      - Contraction: contraction.md
      - Additive regression: gp.md
      - GPFA: gpfa.md
      - Your own: extending.md
  - Evidence:
      - figures.md
      - replications/gallery.md
  - Look up:
      - results.md
      - reference.md
      - api.md
      - matlab.md
      - idyom.md
      - architecture.md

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
            show_root_heading: true
            show_source: false
