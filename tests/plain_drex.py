"""D-REX as its definition reads: one hypothesis at a time, sharing no code with the product."""

import copy

import numpy as np
from scipy import stats
from scipy.special import logsumexp, rel_entr


def student(x, location, variance, dof):
    return stats.t.logpdf(x, dof, location, np.sqrt(variance))


def gaussian(theta, window, noise, **_):
    """Each family returns the log density of the window's last value, its location, and what
    the hypothesis becomes on learning it."""
    m, s, n = np.array(theta["mean"]), np.array(theta["scatter"]), theta["count"]
    d = np.nan_to_num(window - m)
    location, residual, leverage = m[-1], s[-1, -1], 0
    if not np.isnan(window[:-1]).all():
        slopes = np.linalg.solve(s[:-1, :-1], s[:-1, -1])
        location, residual = location + slopes @ d[:-1], residual - slopes @ s[:-1, -1]
        leverage = d[:-1] @ np.linalg.solve(s[:-1, :-1], d[:-1])
    variance = residual / n * (1 + 1 / n + leverage) + noise**2
    scatter = s + n / (n + 1) * (np.outer(d, d) + noise**2 * np.eye(len(m)))
    learned = {"mean": m + d / (n + 1), "scatter": scatter, "count": n + 1}
    return student(window[-1], location, variance, n), location, learned


def lognormal(theta, window, noise, **_):
    log_p, location, learned = gaussian(theta, np.log(window), noise)
    return log_p - np.log(window[-1]), location, learned


def mixture(theta, window, noise, prior, settings):
    mu, v, c = (np.array(theta[name]) for name in ("means", "variances", "counts"))
    x, shares = window[-1], c / c.sum()
    g = np.exp(student(x, mu, v + noise**2, c))
    if g.max() < settings["threshold"] and len(c) < settings["max_components"]:
        learned = [*mu, x], [*v, prior["variances"][0]], [*c, 1]
    else:
        rho = shares * g / (shares @ g)
        a, e = rho / (c + rho), x - mu
        learned = mu + a * e, (1 - a) * v + a * ((1 - a) * e**2 + noise**2), c + rho
    return np.log(shares @ g), shares @ mu, dict(zip(theta, learned, strict=True))


def poisson(theta, window, **_):
    y, rate, n = np.nansum(window), theta["rate"], theta["count"]
    return stats.poisson.logpmf(y, rate), rate, {"rate": (n * rate + y) / (n + 1), "count": n + 1}


FAMILIES = {"gaussian": gaussian, "lognormal": lognormal, "mixture": mixture, "poisson": poisson}


def each(model, name):
    return np.broadcast_to(model[name], len(model["prior"]))


def hear(model, thetas, x, t):
    """One hypothesis at step t: log densities and locations by feature, and its new statistics."""
    outcomes = []
    for f, theta in enumerate(thetas):
        order = each(model, "order")[f]
        window = np.r_[np.full(order, np.nan), x[: t + 1, f]][-order:]
        log_p, location, learned = FAMILIES[each(model, "family")[f]](
            theta,
            window,
            noise=each(model, "noise")[f],
            prior=model["prior"][f],
            settings=model.get("mixture"),
        )
        outcomes.append((0, location, theta) if np.isnan(x[t, f]) else (log_p, location, learned))
    return zip(*outcomes, strict=True)


def listen(model, x):
    x = np.reshape(x, (len(x), -1))
    hazard = np.broadcast_to(model["hazard"], len(x))
    thetas, b, change, has_forgotten, rows = [model["prior"]], np.ones(1), 0.0, False, []
    for t in range(len(x)):
        log_p, locations, learned = zip(*(hear(model, h, x, t) for h in thetas), strict=True)
        log_p, predicted = np.array(log_p, dtype=float), b @ np.array(locations)
        row = {
            "predicted": np.exp(predicted, predicted, where=each(model, "family") == "lognormal"),
            "surprisal": np.where(np.isnan(x[t]), np.nan, -logsumexp(log_p.T, 1, b) / np.log(2)),
            "joint_surprisal": np.nan,
            "belief_change": 0,
        }
        if not np.isnan(x[t]).all():
            evidence = logsumexp(log_p.sum(1), b=b)
            v = b * np.exp(log_p.sum(1) - evidence)
            row["joint_surprisal"] = -evidence / np.log(2)
            row["belief_change"] = rel_entr([b, v], (b + v) / 2).sum() / 2 / np.log(2)
            thetas = [*learned, copy.deepcopy(model["prior"])]
            b = np.append((1 - hazard[t]) * v, hazard[t])
            if len(b) > (model["memory"] or np.inf):
                thetas, b, has_forgotten = thetas[1:], np.r_[b[0] + b[1], b[2:]], True
            if (b > 0).sum() > (model["max_hypotheses"] or np.inf):
                b[np.where(b > 0, b, np.inf)[:-1].argmin()] = 0
            b /= b.sum()
            change = max(1 - b[0], change if has_forgotten else 0)
        rows.append(
            row | {"change_probability": change, "expected_context": b[::-1] @ range(len(b))}
        )
    return {name: np.array([row[name] for row in rows]) for name in rows[0]} | {"final_beliefs": b}
