"""Random-effects model selection: which model is the commonest, if people may differ in theirs?

Stephan, Penny, Daunizeau, Moran and Friston (2009), with the protection of Rigoux, Stephan, Friston
and Daunizeau (2014) against all the models being equally common.
"""

import numpy as np
import pandas as pd
from scipy.special import digamma, expit, gammainc, gammaincinv, gammaln, logsumexp, softmax, xlogy

DESCRIPTION = (
    "Each model's frequency in the population and its protected exceedance probability were found "
    "by random-effects selection (Stephan et al., 2009; Rigoux et al., 2014), with held-out "
    "log-likelihoods as the evidence."
)
REFERENCES = (
    "Stephan, K. E., Penny, W. D., Daunizeau, J., Moran, R. J., & Friston, K. J. (2009). Bayesian "
    "model selection for group studies. NeuroImage, 46(4), 1004-1017.",
    "Rigoux, L., Stephan, K. E., Friston, K. J., & Daunizeau, J. (2014). Bayesian model selection "
    "for group studies - revisited. NeuroImage, 84, 971-985.",
)
_MOST_ROUNDS = 10_000
_QUANTILES = (np.arange(2000) + 0.5) / 2000


def random_effects(log_evidence: pd.DataFrame) -> pd.DataFrame:
    """Estimate each model's ``frequency``, and its ``protected_exceedance`` probability.

    ``log_evidence`` has a row for each listener and a column for each model, in nats.
    """
    nats = log_evidence.to_numpy()
    counts = np.ones(models := nats.shape[1])  # of the Dirichlet distribution over frequencies
    for _ in range(_MOST_ROUNDS):
        shares, before = softmax(nats + digamma(counts), axis=1), counts
        if np.allclose(counts := 1 + shares.sum(axis=0), before, rtol=0, atol=1e-6):
            break
    # A Dirichlet's largest part is that of the largest of independent gamma variables.
    values = gammaincinv(counts[:, None], _QUANTILES)
    below = gammainc(counts[:, None, None], values)
    below[np.arange(models), np.arange(models)] = 1
    exceedance = below.prod(axis=0).mean(axis=1)
    free_energy = np.sum(shares * nats - xlogy(shares, shares))
    free_energy += gammaln(counts).sum() - gammaln(counts.sum()) + gammaln(models)
    p_all_equal = expit(np.sum(logsumexp(nats, axis=1) - np.log(models)) - free_energy)
    protected = (1 - p_all_equal) * exceedance / exceedance.sum() + p_all_equal / models
    columns = {"frequency": counts / counts.sum(), "protected_exceedance": protected}
    return pd.DataFrame(columns, log_evidence.columns)
