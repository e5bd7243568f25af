"""OpenDP's MST. Every column's values are given as public, so no budget goes on finding them."""

import opendp.prelude as dp
import polars as pl
from exchange import SETTINGS, answer, table, timed

dp.enable_features("contrib")
frame = pl.from_pandas(table(dtype=str))
keys = {column.name: sorted(column.unique()) for column in frame}


def synthesize():
    loss = dp.loss_of(rho=SETTINGS["rho"])
    context = dp.Context.compositor(
        data=frame.lazy(),
        privacy_unit=dp.unit_of(contributions=1),
        privacy_loss=loss,
        split_evenly_over=1,
    )
    query = context.query().select(*keys).contingency_table(keys=keys, algorithm=dp.mbi.MST())
    return query.release().synthesize()


def epsilon():
    noise = dp.m.make_gaussian(
        dp.atom_domain(T=float, nan=False),
        dp.absolute_distance(T=float),
        (2 * SETTINGS["rho"]) ** -0.5,
    )
    return dp.c.make_zCDP_to_approxDP(noise).map(1.0).epsilon(SETTINGS["delta"])


made, seconds = timed(synthesize)
answer(seconds=seconds, epsilon=epsilon(), cells=made.to_dict(as_series=False))
