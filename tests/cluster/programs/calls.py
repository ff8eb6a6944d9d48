"""Prints the names that the Python hook finds in each of some calls, as they are being made."""

import json
import runpy
import sys

stacks = runpy.run_path(sys.argv[1])
found = []


class Probe:
    def __getattr__(self, name):
        return self

    def __getitem__(self, index):
        return self

    def __call__(self, *args, **keywords):
        frame = sys._getframe(1)
        found.append(stacks["names_in_call"](frame.f_code, frame.f_lasti))
        return self


def main(comm, x, yes):
    comm.Barrier()
    comm.allreduce(x.sum())
    comm.allreduce(x if yes else 0)
    comm.allreduce(x if not yes else 0)
    comm.bcast(yes or x, root=0)
    comm[0].Send(
        [x, 1],
        dest=1,
    )
    x(*[comm.gather(1)])
    x.sleep(yes.real, comm.wait)
    x(comm.wait, wait=yes)
    return comm.Wait(1 if yes else 2)


main(Probe(), Probe(), True)
print(json.dumps(found))
