#include "runtime/drivers/local/ElfImage.h"

#include "test/unit/runtime/Support.h"

#include <array>
#include <elf.h>
#include <fstream>
#include <vector>

namespace ingot::runtime::test {
namespace {

class Elf : public testing::TestWithParam<std::string> {
protected:
  Elf() {
    ExecutableSpec spec = nativeKernels(GetParam());
    file.assign(spec.binary.begin(), spec.binary.end());
  }

  Elf64_Ehdr &header() { return *reinterpret_cast<Elf64_Ehdr *>(file.data()); }
  std::span<Elf64_Phdr> segments() {
    return {reinterpret_cast<Elf64_Phdr *>(&file[header().e_phoff]), header().e_phnum};
  }
  testing::AssertionResult isRefused(std::string_view words) {
    return failsWith(ElfImage::load(file).status(), StatusCode::InvalidModule, words);
  }

  std::vector<std::byte> file;
};

TEST_P(Elf, FindsFunctionsAndRelocatesData) {
  ElfImage image = must(ElfImage::load(file));
  EXPECT_EQ(image.functions.size(), 3U);
  std::array<int32_t, 2> result = {};
  void *binding = result.data();
  using Function = void(void *const *, const int64_t *, void *, int64_t, int64_t);
  reinterpret_cast<Function *>(image.functions.at("lookUp"))(&binding, nullptr, nullptr, 0, 2);
  EXPECT_EQ(result, (std::array{7, 9}));
}

TEST_P(Elf, MapsNoPageWritableAndExecutable) {
  ElfImage image = must(ElfImage::load(file));
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);)
    EXPECT_EQ(line.find(" rwx"), std::string::npos) << line;

  for (Elf64_Phdr &segment : segments())
    segment.p_flags |= PF_W;
  EXPECT_TRUE(isRefused("both writable and executable"));
}

TEST_P(Elf, RefusesWhatItDoesNotSupport) {
  segments().back().p_type = PT_TLS;
  EXPECT_TRUE(isRefused("thread-local storage"));
  header().e_machine = EM_AARCH64;
  EXPECT_TRUE(isRefused("not an x86-64 shared object"));
  file.resize(10);
  EXPECT_TRUE(isRefused("not an ELF file"));
}

TEST_P(Elf, RefusesEveryTruncationOfItsSegments) {
  size_t needed = 0;
  for (const Elf64_Phdr &segment : segments())
    needed = std::max<size_t>(needed, segment.p_offset + segment.p_filesz);
  for (size_t size = 0; size < needed; ++size)
    ASSERT_FALSE(ElfImage::load(Bytes(file).first(size)).ok()) << size;
}

TEST_P(Elf, StaysInBoundsWhateverByteIsDamaged) {
  size_t refused = 0;
  for (std::byte &byte : file) {
    byte = ~byte;
    StatusOr<ElfImage> image = ElfImage::load(file);
    byte = ~byte;
    refused += !image.ok();
    if (!image.ok())
      continue;
    Bytes pages = image->pages->bytes();
    for (auto [name, address] : image->functions)
      ASSERT_TRUE(address >= pages.data() && address < pages.data() + pages.size());
  }
  EXPECT_GT(refused, 100U);
}

INSTANTIATE_TEST_SUITE_P(HashStyles, Elf, testing::Values("sysv", "gnu"));

} // namespace
} // namespace ingot::runtime::test
