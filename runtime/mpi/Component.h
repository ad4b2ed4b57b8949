// The interface of libingot-mpi.so, which holds every call into MPI. Only it links an MPI library
// or sees its header, so the runtime builds and loads without one.
#pragma once

namespace ingot::runtime::mpi {

struct Membership {
  int rank;
  int rankCount;
  /// Among the ranks of this machine.
  int localRank;
  int largestTag;
};

/// Stands for an MPI_Request.
using Request = void *;

/// A function returns null, or else why it failed, in text that lasts until its thread's next call.
struct Component {
  /// Starts MPI, unless the application has. `leave` is called before MPI ends, perhaps twice. If
  /// it returns false as the process exits, MPI is not ended, so that the launcher ends the job.
  const char *(*join)(bool (*leave)(), Membership *membership);
  /// Both start a message, and do not wait for it.
  const char *(*send)(void *data, int size, int peer, int tag, Request *request);
  const char *(*receive)(void *data, int size, int peer, int tag, Request *request);
  /// Once `isDone`, the request is gone, and `received` is the size of what a receive got.
  const char *(*test)(Request *request, bool *isDone, int *received);
  /// Gives up a request. MPI may still use its memory.
  void (*abandon)(Request request);
};

/// The name of a `const Component *()`. Its number changes with anything in this file.
#define INGOT_MPI_ENTRY ingotMpiComponent1

} // namespace ingot::runtime::mpi
