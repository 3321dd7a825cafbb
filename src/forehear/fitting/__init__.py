"""Fitting models to responses. Nothing here knows any particular model or task.

Trials are the rows of a DataFrame, with a ``listener``, a ``fold``, whether each is ``scored``, the
columns of the response, and whatever the model reads.

parameters   a parameter's range, prior and cells
responses    the distribution of what a person does on each trial: see also choices, magnitudes
model        what fitting asks of a model
functions    a model made from a plain function
folds        which trials are held out together, and how they are scored
fits         the choice of a method, and what a fit holds
estimate     fitting every listener with every model, by either engine
grid         a model's predictions at every cell of a grid
exhaustive   the first engine, which sums over the grid: see also posterior, refining, dependence
laplace      the second engine, for many or shared parameters: see optimizer, layout, information
pooling      listeners on a grid, fitted together by reweighting their draws
gibbs        sampling a population, for either engine
population   what either engine finds of a group
selection    how common each model is among the listeners
adaptive     choosing each trial from the responses so far
running      sharing the work among cores or a cluster, and keeping finished fits
compare      models' scores on the same held-out trials
"""
