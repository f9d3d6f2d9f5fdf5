"""From smartphone logs and a questionnaire to cross-validated Big Five predictions."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from phonetrait.core.errors import InputError, PhonetraitError
    from phonetrait.features.declaration import measure
    from phonetrait.models.estimators import (
        BlendRegressor,
        ForestRegressor,
        NetRegressor,
        RidgeRegressor,
    )
    from phonetrait.study.commands.explain import explain
    from phonetrait.study.commands.forget import forget
    from phonetrait.study.commands.init import init
    from phonetrait.study.commands.logs import extract, find_features, read_logs
    from phonetrait.study.commands.monitor import monitor
    from phonetrait.study.commands.plan import plan
    from phonetrait.study.commands.predict import predict
    from phonetrait.study.commands.share import share
    from phonetrait.study.commands.simulate import demo, simulate
    from phonetrait.study.commands.status import status
    from phonetrait.study.commands.study import Study, check, run
    from phonetrait.study.commands.tables import evaluate, score, tertiles
    from phonetrait.study.results import Results

__version__ = "0.1.0"

__all__ = [
    "BlendRegressor", "ForestRegressor", "InputError", "NetRegressor", "PhonetraitError",
    "Results", "RidgeRegressor", "Study", "check", "demo", "evaluate", "explain", "extract",
    "find_features", "forget", "init", "measure", "monitor", "plan", "predict", "read_logs",
    "run", "score", "share", "simulate", "status", "tertiles",
]  # fmt: skip

# Each name is imported on first use, so that `phonetrait --help` loads no numerical library.
_NAMES_BY_MODULE = {
    "core.errors": ("InputError", "PhonetraitError"),
    "features.declaration": ("measure",),
    "models.estimators": ("BlendRegressor", "ForestRegressor", "NetRegressor", "RidgeRegressor"),
    "study.commands.explain": ("explain",),
    "study.commands.forget": ("forget",),
    "study.commands.init": ("init",),
    "study.commands.logs": ("extract", "find_features", "read_logs"),
    "study.commands.monitor": ("monitor",),
    "study.commands.plan": ("plan",),
    "study.commands.predict": ("predict",),
    "study.commands.share": ("share",),
    "study.commands.simulate": ("demo", "simulate"),
    "study.commands.status": ("status",),
    "study.commands.study": ("Study", "check", "run"),
    "study.commands.tables": ("evaluate", "score", "tertiles"),
    "study.results": ("Results",),
}


def __getattr__(name: str) -> object:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
