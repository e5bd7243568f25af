"""The main job: protect a table, verify it, and measure what that did."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, overload

from fairveil.errors import GuaranteeError, InputError, refuse
from fairveil.evaluation.limits import check_limit_names
from fairveil.jobs.inputs.previous import Previous, check_previous, following
from fairveil.jobs.inputs.review import Review
from fairveil.jobs.inputs.secret_file import SecretFile
from fairveil.jobs.provenance import choose_seed
from fairveil.jobs.releasing.evidence import prepare_release
from fairveil.jobs.releasing.folder import Format, Release, check_format
from fairveil.jobs.releasing.on_cluster import ClusterRelease, release_on_cluster
from fairveil.jobs.releasing.publishing import Inputs, write_failure
from fairveil.jobs.writing.output import PathLike
from fairveil.jobs.writing.ownership import PRIVATE
from fairveil.pipeline.checks import check_early, check_plan
from fairveil.pipeline.opening import open_source
from fairveil.pipeline.related.opening import with_related
from fairveil.pipeline.series import following_mistakes
from fairveil.plan import PlanLike
from fairveil.table.reading import TableLike
from fairveil.table.reading.database import one_snapshot


@overload
def release(
    table: TableLike,
    plan: PlanLike,
    *,
    out: PathLike | None = None,
    format: Format | None = None,
    seed: int | None = None,
    force: bool = False,
    secret: PathLike | None = None,
    previous: PathLike | Sequence[PathLike] = (),
    previous_source: TableLike | Sequence[TableLike] = (),
) -> Release: ...
@overload
def release(
    table: TableLike,
    plan: PlanLike,
    *,
    out: PathLike,
    format: Format | None = None,
    seed: int | None = None,
    scheduler: Any,
    force: bool = False,
    secret: PathLike | None = None,
    previous: PathLike | Sequence[PathLike] = (),
    previous_source: TableLike | Sequence[TableLike] = (),
) -> Release | ClusterRelease: ...
def release(
    table: TableLike,
    plan: PlanLike,
    *,
    out: PathLike | None = None,
    format: Format | None = None,
    seed: int | None = None,
    scheduler: Any = None,
    force: bool = False,
    secret: PathLike | None = None,
    previous: PathLike | Sequence[PathLike] = (),
    previous_source: TableLike | Sequence[TableLike] = (),
) -> Release | ClusterRelease:
    """Protect a table as the plan says, verify the result, and measure what that cost.

    Parameters
    ----------
    table : DataFrame or path
        The table to protect, or a database's address. With `scheduler`, Parquet or CSV files.
    plan : Plan, dict or path
        The plan, its keys, or its TOML file.
    out : path, default None
        The folder for `public/` and `private/`. Without it, call the result's `write` later.
    format : {"csv", "parquet"}, default None
        Of the data file: by default CSV, or Parquet on a cluster. It needs `out`.
    seed : int, default None
        Repeats a run, but for differential privacy's noise. Without it, the system supplies one,
        which the report records.
    scheduler : str or Dask client, default None
        A cluster to run on: a client, an address, or "local". It needs `out`.
    force : bool, default False
        Whether to replace an earlier output.
    secret : path, default None
        A file, made if absent, from which person codes, pseudonyms and shifts follow. They are
        then the same in every release, and a later one needs no `previous_source`.
    previous : path or list of paths, default ()
        The folders of earlier releases about the same people. The guarantee then holds for
        whoever has those too. One that was made with `secret` stands for all that it followed.
    previous_source : DataFrame, path or list of them, default ()
        For each of `previous` that was made with no secret, the table that it was made from.

    Returns
    -------
    Release
        `data` is the table to share, with anatomy's `sensitive` and the related `tables`.
        `key` and `report` stay private.
        From a cluster there is only `report`, and the tables are in `out`.

    Raises
    ------
    GuaranteeError
        Where a guarantee or a limit is not met. The report is in it.

    Examples
    --------
    >>> import fairveil, pandas as pd
    >>> plan = {"columns": {"quasi": ["age"]}, "privacy": {"method": "mondrian", "k": 2}}
    >>> released = fairveil.release(pd.DataFrame({"age": [31, 35, 52, 58]}), plan, seed=0)
    >>> sorted(released.data["age"])
    ['[31..35]', '[31..35]', '[52..58]', '[52..58]']
    """
    review, seed = Review(plan, table), choose_seed(seed)
    folders, sources = _listed(previous), _listed(previous_source)
    if scheduler is not None and (secret is not None or folders or sources):
        raise InputError("--secret and --previous cannot run on a cluster. Leave out --scheduler.")
    with review.listing_all():
        check_limit_names(review.plan)
        check_early(review.plan)
    refuse(following_mistakes(review.plan) if folders else ())
    key = None if secret is None else SecretFile.at(secret, out, review.plan)
    earlier = [Previous.at(folder) for folder in folders]
    check_previous(earlier, sources, review.plan, key.secret if key else None)
    kept = [one.folder / PRIVATE for one in earlier]
    plan, inputs = review.plan, Inputs.of(table, plan, review.plan, *kept, *sources)
    check_format(format)
    inputs.claim(out, force)
    if out is None and (format or scheduler is not None):
        raise InputError("`format` and `scheduler` need `out`, the folder to write to.")
    if scheduler is not None and format == "csv":
        raise InputError("A cluster writes a folder of Parquet files. Use --format parquet.")
    try:
        if out is not None and scheduler is not None:
            return release_on_cluster(table, plan, out, seed=seed, scheduler=scheduler, force=force)
        with review.listing_all(), one_snapshot():
            source = open_source(table, plan, to_publish=True)
            check_plan(source.plan)
            source = with_related(source, table)
        if key:
            source = replace(
                source, secret=key.secret, notes=(*source.notes, *key.notes(source, bool(earlier)))
            )
        result = Release(*prepare_release(following(source, earlier, sources, seed), seed), inputs)
        if key:
            key.keep()
        if out is not None:
            result.write(out, format=format, force=force)
        return result
    except GuaranteeError as error:
        if out is not None and error.report is not None:
            error.add_note(f"The report is {write_failure(error.report, out, force, inputs)}")
        raise


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
