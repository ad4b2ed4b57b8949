#include "runtime/mpi/Component.h"

#include <array>
#include <cstdlib>
#include <mpi.h>
#include <unistd.h>

namespace ingot::runtime::mpi {
namespace {

/// A copy of the world, so that no message meets one of the application's.
MPI_Comm ranks = MPI_COMM_NULL;
bool (*leaveJob)() = nullptr;
pid_t member = 0;

const char *explain(int code) {
  thread_local std::array<char, MPI_MAX_ERROR_STRING> text;
  int length = 0;
  if (code == MPI_SUCCESS)
    return nullptr;
  return MPI_Error_string(code, text.data(), &length) == MPI_SUCCESS ? text.data() : "MPI failed";
}

/// MPI_Request is a pointer in some libraries, and an integer in others.
MPI_Request *unwrap(Request *request) {
  static_assert(sizeof(MPI_Request) <= sizeof(Request));
  return reinterpret_cast<MPI_Request *>(request);
}

bool hasEnded() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

void endAtExit() {
  // A forked child inherits the handler, but is no rank.
  if (getpid() == member && !hasEnded() && leaveJob())
    MPI_Finalize();
}

/// MPI deletes the attributes of MPI_COMM_SELF first of all when it ends, whoever ends it.
int leaveBeforeEnd(MPI_Comm, int, void *, void *) {
  leaveJob();
  return MPI_SUCCESS;
}

const char *join(bool (*leave)(), Membership *membership) {
  if (hasEnded())
    return "the application has already called MPI_Finalize";
  int wasStarted = 0;
  int threading = MPI_THREAD_SINGLE;
  MPI_Initialized(&wasStarted);
  if (const char *failure =
          explain(wasStarted ? MPI_Query_thread(&threading)
                             : MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &threading)))
    return failure;
  if (threading < MPI_THREAD_MULTIPLE)
    return "MPI was started without MPI_THREAD_MULTIPLE";

  // Until the handler is set, MPI itself ends the job at an error.
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &ranks);
  MPI_Comm_rank(ranks, &membership->rank);
  MPI_Comm_size(ranks, &membership->rankCount);
  MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &membership->localRank);
  MPI_Comm_free(&machine);
  MPI_Comm_set_errhandler(ranks, MPI_ERRORS_RETURN);

  int *largestTag = nullptr;
  int isKnown = 0;
  constexpr int promisedByStandard = 32767;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void *>(&largestTag), &isKnown);
  membership->largestTag = isKnown ? *largestTag : promisedByStandard;

  leaveJob = leave;
  member = getpid();
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leaveBeforeEnd, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  if (!wasStarted)
    std::atexit(endAtExit);
  return nullptr;
}

const char *send(void *data, int size, int peer, int tag, Request *request) {
  return explain(MPI_Isend(data, size, MPI_BYTE, peer, tag, ranks, unwrap(request)));
}

const char *receive(void *data, int size, int peer, int tag, Request *request) {
  return explain(MPI_Irecv(data, size, MPI_BYTE, peer, tag, ranks, unwrap(request)));
}

const char *test(Request *request, bool *isDone, int *received) {
  int flag = 0;
  MPI_Status status = {};
  int code = MPI_Test(unwrap(request), &flag, &status);
  *isDone = flag != 0 || code != MPI_SUCCESS;
  if (flag && code == MPI_SUCCESS)
    MPI_Get_count(&status, MPI_BYTE, received);
  return explain(code);
}

void abandon(Request request) {
  MPI_Cancel(unwrap(&request));
  MPI_Request_free(unwrap(&request));
}

constexpr Component component = {join, send, receive, test, abandon};

} // namespace

extern "C" const Component *INGOT_MPI_ENTRY() { return &component; }

} // namespace ingot::runtime::mpi
