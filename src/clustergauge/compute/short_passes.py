"""Spare Numba the passes that our kernels do not need, which are a third of the time to compile them.

Left alone, it optimises every function three times and makes machine code for every helper, although each
is only ever inlined. It has no public way to ask for less, so this file extends its private library of
code. A Numba that is built otherwise gets its own passes: slower to compile, and the same results.
"""

import functools
import gc
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler

_USED = ("_optimize_functions", "_optimize_final_module", "_get_module_for_linking", "enable_object_caching")
_IDLE_PASSES = ("InlineClosureLikes", "NopythonRewrites")  # kernels have no closures or array expressions


@functools.cache
def compiler_class() -> Any:
    library: Any = getattr(codegen, "JITCodeLibrary", None)
    used = [(library, name) for name in _USED] + [
        (compiler.Flags, "_values"),
        (binding, "create_pass_builder"),
    ]
    if not all(hasattr(*each) for each in used):
        return compiler.Compiler

    class KernelCode(library):  # type: ignore[misc]
        def add_ir_module(self, module: Any) -> None:
            for function in module.functions if module.name == "wrapper" else ():
                if not function.is_declaration:  # it only unpacks the arguments, once a call
                    function.attributes.add("noinline")
                    function.attributes.add("optnone")
            super().add_ir_module(module)

        def add_linking_library(self, other: Any) -> None:
            if other.name != "nrt":  # the runtime for memory, which nothing here calls
                super().add_linking_library(other)

        def _optimize_functions(self, module: Any) -> None:
            module.data_layout = self._final_module.data_layout

        def _optimize_final_module(self) -> None:
            """Once, and with no unrolling, since the loops that matter are already sixteen wide."""
            tuning = binding.create_pipeline_tuning_options(speed_level=2)
            tuning.loop_unrolling, tuning.loop_vectorization, tuning.slp_vectorization = False, True, False
            passes = binding.create_pass_builder(self._codegen._tm, tuning)
            passes.getModulePassManager().run(self._final_module, passes)

    class HelperCode(KernelCode):
        def _optimize_final_module(self) -> None:
            """Set the copy for kernels aside, and leave nothing here to make machine code of."""
            self._finalized = True
            self._get_module_for_linking()
            for function in self._final_module.functions:
                if not function.is_declaration:
                    function.linkage = "available_externally"

    class Flags(compiler.Flags):
        """Typing hashes and compares them some thirty thousand times, and Numba's own list every option."""

        def __hash__(self) -> int:
            return 0

        def __eq__(self, other: Any) -> Any:
            return self._values == getattr(other, "_values", None) or super().__eq__(other)

    class Compiler(compiler.Compiler):
        def define_pipelines(self) -> Any:
            (pipeline,) = super().define_pipelines()
            pipeline.passes = [step for step in pipeline.passes if step[0].__name__ not in _IDLE_PASSES]
            pipeline.finalize()
            return [pipeline]

        def compile_extra(self, function: Any) -> Any:
            kind = HelperCode if self.state.flags.no_cpython_wrapper else KernelCode
            self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            self.state.flags = Flags(self.state.flags)
            was_collecting = gc.isenabled()
            gc.disable()  # the compiler makes millions of objects, and frees few of them until it ends
            try:
                return super().compile_extra(function)
            finally:
                if was_collecting:
                    gc.enable()

    return Compiler
