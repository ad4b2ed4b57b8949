#pragma once

#include "passes/codegen/common/Rows.h"
#include "passes/codegen/gpu/GpuExport.h"

namespace ingot::codegen {

/// How threads share the rows of a reduction. All three numbers are powers of two.
struct Team {
  /// The threads for one row.
  int64_t size = 1;
  /// The lanes of a vector.
  int64_t width = 1;
  /// If it is 1, a vector holds columns, and a team's threads are neighbours. Otherwise a vector
  /// holds rows, and this many teams, at most a subgroup of them, alternate.
  int64_t across = 1;
};

/// The most elements of a row that a thread keeps in registers from one pass to the next.
inline constexpr int64_t kMostHeldElements = 32;

/// Whether threads can each reduce a part of a row and then combine their totals.
bool canShareRows(const Domain &domain);

/// `team.width` must divide the columns or rows that it runs along.
void writeTeams(GpuExport &code, const Domain &domain, const Team &team);

} // namespace ingot::codegen
