#include "runtime/drivers/local/ElfImage.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <elf.h>
#include <map>
#include <span>
#include <sys/mman.h>
#include <system_error>
#include <unistd.h>
#include <vector>

namespace ingot::runtime {
namespace {

/// Code reaches its data with 32-bit offsets, so no valid image is larger.
constexpr uint64_t maxImageSize = uint64_t{1} << 31;

/// This processor's kind of object, and the relocations that one without imports can have.
struct Architecture {
  const char *name;
  uint16_t machine;
  uint32_t relative;
  std::array<uint32_t, 3> symbolic;
};
#ifdef __aarch64__
constexpr Architecture native = {"AArch64",
                                 EM_AARCH64,
                                 R_AARCH64_RELATIVE,
                                 {R_AARCH64_ABS64, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT}};
#else
constexpr Architecture native = {
    "x86-64", EM_X86_64, R_X86_64_RELATIVE, {R_X86_64_64, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT}};
#endif

bool fits(uint64_t offset, uint64_t size, uint64_t limit) {
  return offset <= limit && size <= limit - offset;
}

/// Element `index` of the table at `offset`, which need not be aligned.
template <typename T>
StatusOr<T> readAt(Bytes bytes, uint64_t offset, uint64_t index = 0) {
  if (offset > bytes.size() || index >= (bytes.size() - offset) / sizeof(T))
    return invalidModule("a table at offset ", offset, " reaches past the end");
  T value;
  std::memcpy(&value, bytes.data() + offset + index * sizeof(T), sizeof(T));
  return value;
}

class Loader {
public:
  explicit Loader(Bytes file) : file(file) {}

  StatusOr<ElfImage> load() {
    INGOT_TRY(readSegments());
    INGOT_TRY(mapSegments());
    INGOT_TRY(readDynamicTable());
    INGOT_TRY(relocate(tags[DT_RELA], tags[DT_RELASZ]));
    INGOT_TRY(relocate(tags[DT_JMPREL], tags[DT_PLTRELSZ]));
    INGOT_TRY(collectFunctions());
    INGOT_TRY(protectSegments());
    return std::move(result);
  }

private:
  Status readSegments();
  Status mapSegments();
  Status readDynamicTable();
  Status relocate(uint64_t table, uint64_t size);
  StatusOr<uint64_t> countSymbols();
  StatusOr<std::string_view> nameOf(const Elf64_Sym &symbol);
  Status collectFunctions();
  Status protectSegments();

  uint64_t pageStart(uint64_t address) const { return address / pageSize * pageSize; }
  uint64_t pageEnd(const Elf64_Phdr &segment) const {
    return pageStart(segment.p_vaddr + segment.p_memsz + pageSize - 1);
  }

  Bytes file;
  uint64_t pageSize = sysconf(_SC_PAGESIZE);
  std::vector<Elf64_Phdr> segments;
  Elf64_Phdr dynamic = {};
  std::map<int64_t, uint64_t> tags;
  std::span<std::byte> image;
  ElfImage result;
};

Status Loader::readSegments() {
  StatusOr<Elf64_Ehdr> header = readAt<Elf64_Ehdr>(file, 0);
  if (!header.ok() || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
    return invalidModule("it is not an ELF file");
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
      header->e_type != ET_DYN || header->e_machine != native.machine ||
      header->e_phentsize != sizeof(Elf64_Phdr))
    return invalidModule("it is not an ", native.name, " shared object");

  for (unsigned index = 0; index < header->e_phnum; ++index) {
    INGOT_TRY_ASSIGN(Elf64_Phdr segment, readAt<Elf64_Phdr>(file, header->e_phoff, index));
    if (segment.p_type == PT_TLS)
      return invalidModule("it uses thread-local storage");
    if (segment.p_type == PT_DYNAMIC)
      dynamic = segment;
    if (segment.p_type != PT_LOAD || segment.p_memsz == 0)
      continue;
    if (!fits(segment.p_offset, segment.p_filesz, file.size()) ||
        !fits(segment.p_vaddr, segment.p_memsz, maxImageSize) || segment.p_filesz > segment.p_memsz)
      return invalidModule("segment ", index, " is out of bounds");
    if (!segments.empty() && segment.p_vaddr < pageEnd(segments.back()))
      return invalidModule("segment ", index, " does not start on a page after the one before");
    if ((segment.p_flags & PF_W) && (segment.p_flags & PF_X))
      return invalidModule("segment ", index, " is both writable and executable");
    segments.push_back(segment);
  }
  if (segments.empty() || dynamic.p_type != PT_DYNAMIC)
    return invalidModule("it has nothing to load");
  return {};
}

Status Loader::mapSegments() {
  uint64_t size = pageEnd(segments.back());
  void *pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED)
    return error(StatusCode::OutOfMemory, "cannot allocate ", size, " bytes for its code");
  image = {static_cast<std::byte *>(pages), size};
  result.pages = makeRef<Blob>(image, [=] { munmap(pages, size); });
  for (const Elf64_Phdr &segment : segments)
    std::memcpy(&image[segment.p_vaddr], file.data() + segment.p_offset, segment.p_filesz);
  return {};
}

Status Loader::readDynamicTable() {
  for (uint64_t index = 0; index < dynamic.p_filesz / sizeof(Elf64_Dyn); ++index) {
    INGOT_TRY_ASSIGN(Elf64_Dyn entry, readAt<Elf64_Dyn>(image, dynamic.p_vaddr, index));
    if (entry.d_tag == DT_NULL)
      break;
    tags[entry.d_tag] = entry.d_un.d_val;
  }
  if (tags.contains(DT_NEEDED))
    return invalidModule("it depends on another library");
  if (tags.contains(DT_INIT) || tags[DT_INIT_ARRAYSZ] != 0)
    return invalidModule("it has constructors");
  constexpr int64_t packedRelocations = 36;
  if (tags.contains(DT_REL) || tags.contains(packedRelocations))
    return invalidModule("its relocations are not in RELA form");
  if (!tags.contains(DT_SYMTAB) || !fits(tags[DT_STRTAB], tags[DT_STRSZ], image.size()))
    return invalidModule("it has no usable symbol table");
  return {};
}

Status Loader::relocate(uint64_t table, uint64_t size) {
  for (uint64_t index = 0; index < size / sizeof(Elf64_Rela); ++index) {
    INGOT_TRY_ASSIGN(Elf64_Rela relocation, readAt<Elf64_Rela>(image, table, index));
    uint64_t value = reinterpret_cast<uintptr_t>(image.data()) + relocation.r_addend;
    uint32_t type = ELF64_R_TYPE(relocation.r_info);
    if (type == 0)
      continue;
    if (std::ranges::find(native.symbolic, type) != native.symbolic.end()) {
      INGOT_TRY_ASSIGN(Elf64_Sym symbol,
                       readAt<Elf64_Sym>(image, tags[DT_SYMTAB], ELF64_R_SYM(relocation.r_info)));
      INGOT_TRY_ASSIGN(std::string_view name, nameOf(symbol));
      if (symbol.st_shndx == SHN_UNDEF)
        return invalidModule("it imports ", quote(name));
      value += symbol.st_value;
    } else if (type != native.relative) {
      return invalidModule("it has a relocation of the unsupported type ", type);
    }
    if (!fits(relocation.r_offset, sizeof(value), image.size()))
      return invalidModule("relocation ", index, " is out of bounds");
    std::memcpy(&image[relocation.r_offset], &value, sizeof(value));
  }
  return {};
}

/// The dynamic table does not give the number of symbols, but either hash table implies it.
StatusOr<uint64_t> Loader::countSymbols() {
  if (tags.contains(DT_HASH)) {
    INGOT_TRY_ASSIGN(uint64_t chains, readAt<uint32_t>(image, tags[DT_HASH], 1));
    return chains;
  }
  if (!tags.contains(DT_GNU_HASH))
    return invalidModule("it has no symbol hash table");

  struct GnuHash {
    uint32_t bucketCount;
    uint32_t firstSymbol;
    uint32_t bloomWords;
    uint32_t bloomShift;
  };
  INGOT_TRY_ASSIGN(GnuHash hash, readAt<GnuHash>(image, tags[DT_GNU_HASH]));
  uint64_t buckets = tags[DT_GNU_HASH] + sizeof(hash) + sizeof(uint64_t) * hash.bloomWords;
  uint64_t last = 0;
  for (uint64_t index = 0; index < hash.bucketCount; ++index) {
    INGOT_TRY_ASSIGN(uint64_t first, readAt<uint32_t>(image, buckets, index));
    last = std::max(last, first);
  }
  if (last < hash.firstSymbol)
    return uint64_t{hash.firstSymbol};
  // The chains follow the buckets, and each ends in an odd entry.
  for (;; ++last) {
    INGOT_TRY_ASSIGN(uint32_t entry,
                     readAt<uint32_t>(image, buckets, hash.bucketCount + last - hash.firstSymbol));
    if (entry % 2 == 1)
      return last + 1;
  }
}

StatusOr<std::string_view> Loader::nameOf(const Elf64_Sym &symbol) {
  std::string_view strings(reinterpret_cast<char *>(image.data()) + tags[DT_STRTAB],
                           tags[DT_STRSZ]);
  size_t end = strings.find('\0', symbol.st_name);
  if (end == std::string_view::npos)
    return invalidModule("a symbol's name is out of bounds");
  return strings.substr(symbol.st_name, end - symbol.st_name);
}

Status Loader::collectFunctions() {
  INGOT_TRY_ASSIGN(uint64_t count, countSymbols());
  for (uint64_t index = 0; index < count; ++index) {
    INGOT_TRY_ASSIGN(Elf64_Sym symbol, readAt<Elf64_Sym>(image, tags[DT_SYMTAB], index));
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
      continue;
    INGOT_TRY_ASSIGN(std::string_view name, nameOf(symbol));
    auto holdsCode = [&](const Elf64_Phdr &segment) {
      return (segment.p_flags & PF_X) && symbol.st_value - segment.p_vaddr < segment.p_filesz;
    };
    if (std::ranges::none_of(segments, holdsCode))
      return invalidModule("function ", quote(name), " lies outside the code");
    result.functions[name] = &image[symbol.st_value];
  }
  return {};
}

Status Loader::protectSegments() {
  // An Arm processor does not fetch instructions from its data cache.
  auto *first = reinterpret_cast<char *>(image.data());
  __builtin___clear_cache(first, first + image.size());
  for (const Elf64_Phdr &segment : segments) {
    int access = PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) |
                 (segment.p_flags & PF_X ? PROT_EXEC : 0);
    uint64_t start = pageStart(segment.p_vaddr);
    if (mprotect(&image[start], pageEnd(segment) - start, access) != 0)
      return error(StatusCode::Unavailable, "the system refuses to make memory executable (",
                   std::generic_category().message(errno), "); --target=vmvx needs none");
  }
  return {};
}

} // namespace

StatusOr<ElfImage> ElfImage::load(Bytes file) { return Loader(file).load(); }

} // namespace ingot::runtime
