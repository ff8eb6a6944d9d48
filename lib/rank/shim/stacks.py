"""Writes down a Python process's stacks. sitecustomize.py's thread runs this when it is asked.

The text is faulthandler's, with the thread that does the rank's work last. mpi4py's methods have no
frames, so a line "@calls NAME" follows if that thread's bytecode is calling something that waits
for other ranks.
"""

from __future__ import annotations

import gc
import os
import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    import dis
    from types import CodeType, FrameType

    Frame = tuple[CodeType, int, int]  # with its line, and the offset of its instruction
elif "dis" in sys.modules:
    dis = sys.modules["dis"]
else:  # an import would run a dis.py that is beside the user's script
    dis = type(sys)("dis")
    SourceFileLoader("dis", f"{os.path.dirname(os.__file__)}/dis.py").exec_module(dis)

MOST_FRAMES = 150
MOST_BYTES = 60000  # a FIFO takes this much without blocking
MPI_CALLS = frozenset(
    """Barrier barrier Bcast bcast Allreduce allreduce Allgather allgather Allgatherv Alltoall
    alltoall Alltoallv Alltoallw Reduce Reduce_scatter Reduce_scatter_block Gather Gatherv Scatter
    Scatterv Scan Exscan exscan Send Ssend ssend Recv Sendrecv sendrecv Sendrecv_replace Probe Wait
    Waitall waitall Waitany waitany Waitsome Split Split_type Dup Fence Finalize""".split()
)
# Sockets, arrays and the like have such methods too, so the object's name must suggest MPI.
COMMON_NAMES = frozenset("send recv probe wait reduce gather scatter scan".split())
MPI_WORDS = ("comm", "world", "mpi", "req")
GPU_CALLS = frozenset("item tolist cpu synchronize _cuda_synchronize".split())
NO_EFFECT = ("EXTENDED_ARG", "NOP")  # Python 3.7 has no stack_effect() for them

names_by_place: dict[tuple[CodeType, int], list[str]] = {}


def walk(frame: FrameType | None) -> list[Frame]:
    frames: list[Frame] = []
    while frame is not None and len(frames) < MOST_FRAMES:
        frames.append((frame.f_code, frame.f_lineno or 0, frame.f_lasti))
        frame = frame.f_back
    return frames


def other_threads() -> list[tuple[int, list[Frame]]]:
    """Lists them from the newest to the oldest. No frame is kept, or its variables would be."""
    # Python 3.11 can deadlock if it collects garbage in this call.
    pauses_gc = sys.version_info[:2] == (3, 11) and gc.isenabled()
    if pauses_gc:
        gc.disable()
    try:
        frames = sys._current_frames()
    finally:
        if pauses_gc:
            gc.enable()
    frames = {ident: frame for ident, frame in frames.items() if frame.f_globals is not globals()}
    return [(ident, walk(frame)) for ident, frame in frames.items()]


def is_joining(frames: list[Frame]) -> bool:
    return any(
        code.co_filename.endswith("/threading.py") and code.co_name in ("join", "_shutdown")
        for code, _, _ in frames[:3]
    )


def working_thread(threads: list[tuple[int, list[Frame]]]) -> int:
    """The index of the main thread, or of the oldest other one if that only waits for threads."""
    main = len(threads) - 1
    threading = sys.modules.get("threading")
    if threading is None or not is_joining(threads[main][1]):
        return main
    workers = {thread.ident for thread in threading.enumerate() if not thread.daemon}
    return max((i for i in range(main) if threads[i][0] in workers), default=main)


def is_call(instruction: dis.Instruction) -> bool:
    return instruction.opname.startswith("CALL") and "INTRINSIC" not in instruction.opname


def before(instructions: list[dis.Instruction], at: int) -> int:
    """The instruction that leads to this one. In `a if b else c`, a does not lead to c."""
    if not instructions[at - 1].opname.startswith(
        ("JUMP_FORWARD", "JUMP_ABS", "JUMP_BACK", "RETURN")
    ):
        return at - 1
    target = instructions[at].offset
    jumps = (i for i in range(at) if "JUMP" in instructions[i].opname)
    return max((i for i in jumps if instructions[i].argval == target), default=-1)


def effect(instruction: dis.Instruction) -> int:
    if instruction.opname in NO_EFFECT:
        return 0
    is_shortcut = instruction.opname.endswith("OR_POP")  # which pops on the way that we follow
    return -1 if is_shortcut else dis.stack_effect(instruction.opcode, instruction.arg)


def start_of_call(instructions: list[dis.Instruction], end: int, names: list[str]) -> int:
    """Goes back over a call's operands, and adds the names in the one that is called."""
    at, depth = end, effect(instructions[end])
    callee_slots = 1 + (sys.version_info >= (3, 11) or instructions[end].opname == "CALL_METHOD")
    while depth < 1 and before(instructions, at) >= 0:
        at = before(instructions, at)
        instruction = instructions[at]
        if is_call(instruction):
            at = start_of_call(instructions, at, [])
            depth += 1
            continue
        is_in_callee = 1 - depth <= callee_slots
        depth += effect(instruction)
        if is_in_callee and instruction.opname.startswith("LOAD"):
            names += [instruction.argval] if isinstance(instruction.argval, str) else []
    return at


def names_in_call(code: CodeType, offset: int) -> list[str]:
    """For comm.Barrier(), this is ["Barrier", "comm"]. It is empty outside a call."""
    if (code, offset) not in names_by_place:
        instructions = list(dis.get_instructions(code))
        at = sum(instruction.offset <= offset for instruction in instructions) - 1
        at += instructions[at].opname == "PRECALL"  # Python 3.11 can make the call from there
        names: list[str] = []
        if is_call(instructions[at]):
            start_of_call(instructions, at, names)
        names_by_place[code, offset] = names
    return names_by_place[code, offset]


def wait_called(code: CodeType, offset: int) -> str:
    callee, *owners = names_in_call(code, offset) or [""]
    if "mpi4py.MPI" in sys.modules:
        suggests_mpi = any(word in name.lower() for name in owners for word in MPI_WORDS)
        if callee in MPI_CALLS or (callee in COMMON_NAMES and suggests_mpi):
            return callee
    if "torch.distributed" in sys.modules and callee == "wait" and owners != ["os"]:
        return "wait"  # on an asynchronous collective
    uses_gpu = getattr(sys.modules.get("torch.cuda"), "_initialized", False)
    return "the GPU" if uses_gpu and callee in GPU_CALLS else ""


def describe(title: str, ident: int, frames: list[Frame]) -> str:
    lines = [f"{title} 0x{ident:016x} (most recent call first):"]
    for code, line, _ in frames:
        lines.append(f'  File "{code.co_filename}", line {line} in {code.co_name}'[:600])
    return "\n".join(line.replace("\n", " ") for line in lines) + "\n"


def answer(fifo: str) -> None:
    threads = other_threads()
    ident, frames = threads.pop(working_thread(threads))
    text = "".join(describe("Thread", *thread) for thread in threads)
    text += describe("Current thread", ident, frames)
    called = wait_called(frames[0][0], frames[0][2])
    text += f"@calls {called}\n" if called else ""
    body = text.encode(errors="replace")[-MOST_BYTES:]
    with open(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as pipe:
        pipe.write(b"@stack %d\n%s@end %d\n" % (os.getpid(), body, os.getpid()))
