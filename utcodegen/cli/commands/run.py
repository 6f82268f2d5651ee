"""`utcodegen run`."""

from argparse import Namespace
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from utcodegen.api.simulation import each_output
from utcodegen.cli.console import counted_connection, show
from utcodegen.cli.data import required_samples
from utcodegen.cli.models import compile_options, given_model
from utcodegen.errors import InputError
from utcodegen.samples import Dataset, as_samples
from utcodegen.samples.lazy import LazyArray
from utcodegen.samples.reals import to_reals
from utcodegen.samples.saved_outputs import collected, is_saved_outputs, save_outputs
from utcodegen.support.saving import require_replaceable, require_savable
from utcodegen.support.text import counted, escaped, printable

_OTHER_FORMATS = ".bin", ".csv", ".json", ".npy", ".raw", ".tsv", ".txt"


def main(arguments: Namespace) -> int:
    model = given_model(arguments)
    _check_output(arguments)
    data = required_samples(arguments, model)
    _check_output(arguments, (arguments.input / name for name in set(data.files)))
    samples, options = as_samples(data.inputs, model._graph), compile_options(arguments)
    with ExitStack() as stack:
        with counted_connection(arguments, "running") as (device, progress):
            on, reset = arguments.on, arguments.reset
            runs = each_output(model, samples, on, device, reset, progress, options)
            if arguments.real:
                runs = (to_reals(outputs, model._graph) for outputs in runs)
            results = stack.enter_context(collected(runs))
        outputs = {f"out{index}": array for index, array in enumerate(results)}
        if arguments.output:
            _check_output(arguments)  # the run may have been long
            save_outputs(arguments.output, outputs)
        _print(arguments, data, outputs)
    return 0


def _check_output(arguments: Namespace, sample_files: Iterable[Path] = ()) -> None:
    if not (target := arguments.output):
        return
    if target.suffix.lower() in _OTHER_FORMATS:
        raise InputError("--output writes an .npz file; name it so, or print with --json")
    sources = chain([arguments.model, arguments.input], arguments.custom_ops, sample_files)
    require_savable(target, sources)
    require_replaceable(target, is_saved_outputs, arguments.force)


def _print(arguments: Namespace, data: Dataset, outputs: Mapping[str, LazyArray]) -> None:
    if arguments.json:
        lists = {name: array[:].tolist() for name, array in outputs.items()}
        show(arguments, lists | ({"files": data.files} if data.files else {}), "")
    elif arguments.output:
        saved = f"{counted(data.count, 'sample')} of {', '.join(outputs)}"
        print(escaped(f"Saved {saved} to {arguments.output}"))
    else:
        for sample in range(data.count):
            title = printable(data.files[sample]) if data.files else f"sample {sample}"
            for name, array in outputs.items():
                print(f"{title} {name}: {' '.join(map(str, array[sample].ravel()))}")
