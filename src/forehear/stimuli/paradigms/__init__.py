"""The experiments' stimuli. Each paradigm is a `Paradigm` with its paper's values as defaults."""
