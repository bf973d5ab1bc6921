"""numba's compiler, without the work that kernels do not need. Importing this module imports numba.

Left to itself, numba makes machine code for every helper, once for each set of options among its callers, and does
so for `min`, `max` and `int` too. Here a helper is translated once for each list of argument types, and only the
kernel that it is inlined into is turned into machine code.

This uses numba's private parts, so it serves only the versions in `jit.TESTED_NUMBA`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache
from types import CodeType
from typing import Any, ClassVar

import numba
from numba.core import codegen, compiler, ir, ir_utils, types
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.core.untyped_passes import IRProcessing
from numba.extending import lower_builtin

# These passes fuse array expressions, free variables, and annotate source code. Kernels allocate nothing.
_IDLE_PASSES = {"nopython_rewrites", "ir_legalization", "annotate_types"}
_CLOSURE_PASS = "inline_closure_likes"
_NUMBERS = (types.Integer, types.Float, types.Boolean)


def dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """numba's function for a kernel."""
    return numba.njit(function, nogil=True, no_cfunc_wrapper=True, pipeline_class=_Pipeline, **options)


def register_helper(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Let kernels call a Python function."""
    flags = compiler.Flags()
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    cpu_target.options.parse_as_flags(flags, {"nopython": True, **wrappers, **options})
    flags.no_compile = True

    @cache
    def translated(arguments: tuple[Any, ...]) -> Any:
        contexts = cpu_target.typing_context, cpu_target.target_context
        library = _HelperLibrary(cpu_target.target_context.codegen(), function.__qualname__)
        return compiler.compile_extra(*contexts, function, arguments, None, flags, {}, library, _Pipeline)

    def signature_for(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        parameters, in_order = dispatcher(function, options).fold_argument_types(arguments, keywords)
        return translated(tuple(in_order)).signature.replace(pysig=parameters)

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        helper = translated(signature.args)
        context.add_linking_libs([helper.library])
        return context.call_internal(builder, helper.fndesc, signature, values)

    _register(function, signature_for, write)


def register_cast(function: Callable[..., Any], result: Callable[[Any], Any]) -> None:
    """In kernels, the function converts a number. `result` takes the number's type, and gives the new one."""

    def signature_for(arguments: tuple[Any, ...], _: object) -> Any:
        (number,) = arguments
        return result(number)(number) if isinstance(number, _NUMBERS) else None

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.cast(builder, values[0], signature.args[0], signature.return_type)

    _register(function, signature_for, write)


def _register(function: Callable[..., Any], signature_for: Callable[..., Any], write: Callable[..., Any]) -> None:
    """Tell numba the signature of a call to the function, and how to write its LLVM code."""
    template = type("Template", (AbstractTemplate,), {"key": function, "generic": staticmethod(signature_for)})
    infer_global(function, types.Function(template))
    lower_builtin(function, types.VarArg(types.Any))(write)


def _extreme(beats: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """A stand-in for `min` or `max` of several numbers. As in Python, the first stays unless a later one beats it."""

    def extreme(*numbers: Any) -> Any:
        raise TypeError("only kernels can call this")

    def signature_for(arguments: tuple[Any, ...], _: object) -> Any:
        common = cpu_target.typing_context.unify_types(*arguments)
        return common(*[common] * len(arguments)) if isinstance(common, _NUMBERS) else None

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compare = context.get_function(beats, types.boolean(*signature.args[:2]))
        best = values[0]
        for value in values[1:]:
            best = builder.select(compare(builder, (value, best)), value, best)
        return best

    _register(extreme, signature_for, write)
    return extreme


def _int(number: Any) -> int:
    return int(number)


register_cast(_int, lambda number: number if isinstance(number, types.Integer) else types.intp)
_min = _extreme(operator.lt)
_max = _extreme(operator.gt)


@register_pass(mutates_CFG=False, analysis_only=False)
class _ReplaceBuiltins(FunctionPass):  # type: ignore[misc]
    """Have `min`, `max` and `int` of numbers written in place, where numba would compile a function for each."""

    _name = "netspec_replace_builtins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                called = ir_utils.guard(ir_utils.get_definition, state.func_ir, call.func)
                # A temporary has no other use, and its name starts with $.
                if not isinstance(called, ir.Global) or not call.func.is_temp or call.kws or call.vararg:
                    continue
                if called.value is int and len(call.args) == 1:
                    called.name, called.value = "_int", _int
                elif called.value is min and len(call.args) > 1:
                    called.name, called.value = "_min", _min
                elif called.value is max and len(call.args) > 1:
                    called.name, called.value = "_max", _max
        return True


class _RememberingTypes:
    """numba's typing context, which works out the type of `a + b` anew each time that it passes one."""

    _known: ClassVar[dict[tuple[Any, ...], Any]] = {}

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not isinstance(function, types.Function):
            return self._context.resolve_function_type(function, arguments, keywords)
        key = (function, *arguments)
        if key in self._known:
            return self._known[key]
        signature = self._context.resolve_function_type(function, arguments, keywords)
        # What numba implements by compiling a function has another key, and depends on the caller's options.
        if signature is not None and function.get_impl_key(signature) is function.typing_key:
            self._known[key] = signature
        return signature

    def resolve_setitem(self, target: Any, index: Any, value: Any) -> Any:
        return self.resolve_function_type(self.resolve_value_type(operator.setitem), (target, index, value), {})


class _HelperLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """LLVM code that is only ever linked into a kernel. It is optimised all the same, or short loops run slower."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.typingctx = _RememberingTypes(state.typingctx)
        has_closures = any(isinstance(constant, CodeType) for constant in state.func_id.code.co_consts)
        idle = _IDLE_PASSES if has_closures else {*_IDLE_PASSES, _CLOSURE_PASS}
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        manager.passes = [(step, title) for step, title in manager.passes if step.name() not in idle]
        manager.add_pass_after(_ReplaceBuiltins, IRProcessing)
        manager.finalize()
        return [manager]
