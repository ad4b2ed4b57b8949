#include "runtime/base/Status.h"

namespace ingot::runtime {

Status::Status(StatusCode code, std::string message)
    : failure(std::make_shared<Failure>(Failure{code, std::move(message)})) {}

const std::string &Status::message() const {
  static const std::string none;
  return failure ? failure->message : none;
}

} // namespace ingot::runtime
