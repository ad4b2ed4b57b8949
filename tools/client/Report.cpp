#include "tools/client/Report.h"

#include "tools/client/Handles.h"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <sstream>

namespace ingot::client {

std::string describeType(const ingot_value_info_t &value) {
  std::vector<std::string> extents(value.rank, "?");
  for (size_t axis = 0; axis < value.rank; ++axis) {
    if (value.shape[axis] != INGOT_DYNAMIC_DIMENSION)
      extents[axis] = concat(value.shape[axis]);
    else if (*value.dimension_names[axis])
      extents[axis] = printable(value.dimension_names[axis]);
  }
  return concat(ingot_element_type_name(value.element_type), '[', join(extents, ", "), ']');
}

std::string describeSources(const ingot_kernel_info_t &kernel) {
  size_t shown = std::min<size_t>(kernel.source_count, 3);
  std::string text = join(sourcesOf(kernel).first(shown), ", ", printable);
  if (shown < kernel.source_count)
    text += concat(" and ", kernel.source_count - shown, " more");
  return text;
}

std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

std::string describeBytes(uint64_t bytes) {
  std::string text = countOf(bytes, "byte");
  auto amount = static_cast<double>(bytes);
  for (const char *unit : {" KiB", " MiB", " GiB"}) {
    amount /= 1024;
    if (amount >= 1)
      text = fixed(amount, 1) + unit;
  }
  return text;
}

void printTable(const std::vector<Row> &rows, std::string_view alignment, std::string_view indent) {
  std::vector<size_t> widths(alignment.size());
  for (const Row &row : rows)
    for (size_t column = 0; column < widths.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());

  for (const Row &row : rows) {
    std::string line(indent);
    for (size_t column = 0; column < widths.size(); ++column) {
      std::string padding(widths[column] - row[column].size(), ' ');
      line += alignment[column] == 'r' ? padding + row[column] : row[column] + padding;
      line += "  ";
    }
    std::cout << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  }
}

Row concatRows(std::initializer_list<Row> parts) {
  Row row;
  for (const Row &part : parts)
    row.insert(row.end(), part.begin(), part.end());
  return row;
}

Row usageHeadings() { return {"registers", "memory", "spills", "occupancy"}; }

Row describeUsage(const ingot_kernel_info_t &kernel, const ingot_kernel_usage_t &usage) {
  return {concat(usage.registers), describeBytes(kernel.workgroup_memory_bytes),
          describeBytes(usage.stack_bytes), concat(usage.occupancy)};
}

} // namespace ingot::client
