#include "compiler/onnx/Weights.h"

#include "compiler/onnx/Vocabulary.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/LEB128.h"
#include "llvm/Support/Path.h"

#include <array>

using namespace mlir;
namespace path = llvm::sys::path;

namespace ingot::onnx {

static AsmResourceBlob borrow(StringRef bytes, const Weights::File &file) {
  return UnmanagedAsmResourceBlob::allocateWithAlign(ArrayRef(bytes.data(), bytes.size()), 1,
                                                     [file](void *, size_t, size_t) {});
}

static AsmResourceBlob copy(ArrayRef<char> bytes) {
  return HeapAsmResourceBlob::allocateAndCopyWithAlign(bytes, alignof(uint64_t));
}

/// The size with a whole number of bytes for each element.
static int64_t getByteSize(ArrayRef<int64_t> dims, Type elementType) {
  int64_t size = getByteWidth(elementType);
  for (int64_t extent : dims) {
    std::optional<int64_t> product = llvm::checkedMul(size, extent);
    if (extent < 0 || !product)
      refuse("its shape {0:$[x]} is impossible; export the model again",
             llvm::iterator_range(dims));
    size = *product;
  }
  return size;
}

/// Joins the typed fields. A varint holds an integer, or the bits of a 16-bit float.
static AsmResourceBlob decode(const TensorProto &tensor, int64_t byteWidth) {
  SmallVector<char> bytes;
  for (StringRef run : tensor.fixedRuns)
    llvm::append_range(bytes, run);
  for (StringRef run : tensor.varintRuns) {
    for (const uint8_t *at = run.bytes_begin(); at != run.bytes_end();) {
      const char *error = nullptr;
      std::array<char, sizeof(uint64_t)> element;
      llvm::support::endian::write64le(element.data(),
                                       llvm::decodeULEB128AndInc(at, run.bytes_end(), &error));
      if (error)
        refuse("its data is damaged; download or export the model again");
      llvm::append_range(bytes, ArrayRef(element).take_front(byteWidth));
    }
  }
  return copy(bytes);
}

static AsmResourceBlob normalizeBooleans(AsmResourceBlob blob) {
  if (llvm::all_of(blob.getData(), [](char byte) { return byte == 0 || byte == 1; }))
    return blob;
  return copy(llvm::map_to_vector(blob.getData(), [](char byte) { return char(byte != 0); }));
}

/// Gives each of `count` elements that share bytes, low bits first, a byte of its own.
static AsmResourceBlob unpack(ArrayRef<char> packed, size_t count, Type elementType) {
  unsigned width = elementType.getIntOrFloatBitWidth(), perByte = 8 / width;
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(count, alignof(uint64_t));
  for (auto [position, element] : llvm::enumerate(blob.getMutableData())) {
    unsigned bits = static_cast<uint8_t>(packed[position / perByte]) >> position % perByte * width;
    element = static_cast<char>(elementType.isSignlessInteger() ? llvm::SignExtend32(bits, width)
                                                                : bits & ((1U << width) - 1));
  }
  return blob;
}

static uint64_t parseCount(StringRef text, StringRef key, uint64_t fallback) {
  uint64_t count = fallback;
  if (!text.empty() && text.getAsInteger(10, count))
    refuse("its external data has the {0} '{1}', which is not a number of bytes", key, text);
  return count;
}

static bool isWithin(StringRef file, StringRef folder) {
  return file.consume_front(folder) && (folder.ends_with("/") || file.starts_with("/"));
}

/// A Hugging Face cache links CACHE/REPOSITORY/snapshots/REVISION/... to
/// CACHE/REPOSITORY/blobs/HASH, which may in turn link to the shared store, CACHE/blobs/XX/HASH.
/// Both arguments are real paths.
static bool isCachedBlob(StringRef file, StringRef modelDirectory) {
  StringRef blobDirectory = path::parent_path(file);
  for (StringRef ancestor = modelDirectory; !ancestor.empty();
       ancestor = path::parent_path(ancestor)) {
    if (path::filename(ancestor) != "snapshots")
      continue;
    StringRef repository = path::parent_path(ancestor), cache = path::parent_path(repository);
    if (blobDirectory == (repository + "/blobs").str() ||
        path::parent_path(blobDirectory) == (cache + "/blobs").str())
      return true;
  }
  return false;
}

std::unique_ptr<llvm::MemoryBuffer> mapFile(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  if (!buffer)
    refuse("cannot open '{0}': {1}", path, buffer.getError().message());
  return std::move(*buffer);
}

AsmResourceBlob Weights::load(const TensorProto &tensor, Type elementType) {
  uint64_t unpackedSize = getByteSize(tensor.dims, elementType);
  unsigned width = elementType.getIntOrFloatBitWidth();
  bool isPacked = isNarrow(elementType) && width < 8;
  uint64_t size = isPacked ? llvm::divideCeil(unpackedSize, 8 / width) : unpackedSize;
  AsmResourceBlob blob;
  if (tensor.external)
    blob = loadExternal(*tensor.external, size);
  else if (tensor.fixedRuns.size() == 1 && tensor.varintRuns.empty())
    blob = borrow(tensor.fixedRuns.front(), model);
  else
    blob = decode(tensor, getByteWidth(elementType));

  if (blob.getData().size() != size)
    refuse("it holds {0} bytes, but shape [{1}] of {2} takes {3}; export the model again",
           blob.getData().size(), llvm::iterator_range(tensor.dims), elementType, size);
  if (isPacked)
    return unpack(blob.getData(), unpackedSize, elementType);
  return isBool(elementType) ? normalizeBooleans(std::move(blob)) : std::move(blob);
}

void Weights::keepWhole(const GraphProto &graph) {
  for (const TensorProto &initializer : graph.initializers)
    if (!initializer.dims.empty())
      keptWhole.insert(initializer.name);
  for (const NodeProto &node : graph.nodes)
    if (!node.inputs.empty() && (node.opType == "Resize" || node.opType == "Upsample"))
      for (StringRef name : llvm::drop_begin(node.inputs))
        keptWhole.erase(name);
}

AsmResourceBlob Weights::loadExternal(const TensorProto::ExternalData &external, uint64_t size) {
  const File &file = openExternal(external.location);
  uint64_t offset = parseCount(external.offset, "offset", 0);
  uint64_t length = parseCount(external.length, "length", size);
  uint64_t available = file->getBufferSize();
  if (offset > available || length > available - offset)
    refuse("it needs {0} bytes at offset {1} of '{2}', which has only {3}; download or export "
           "that file again",
           length, offset, external.location, available);
  return borrow(file->getBuffer().substr(offset, length), file);
}

const Weights::File &Weights::openExternal(StringRef location) {
  File &file = externalFiles[location];
  if (file)
    return file;
  if (folder.empty())
    refuse("its data is in the file '{0}', but the model came with no folder; compile it from "
           "its path",
           location);

  llvm::SmallString<256> named(folder), realFolder, realFile;
  path::append(named, location);
  llvm::SmallString<256> relative(location);
  path::remove_dots(relative, /*remove_dot_dot=*/true);
  bool escapes = path::is_absolute(relative) || relative == ".." || relative.starts_with("../");
  if (!escapes) {
    std::error_code error = llvm::sys::fs::real_path(folder, realFolder);
    if (!error)
      error = llvm::sys::fs::real_path(named, realFile);
    if (error)
      refuse("cannot open its data file '{0}': {1}; keep that file beside the model", named,
             error.message());
    escapes = !isWithin(realFile, realFolder) && !isCachedBlob(realFile, realFolder);
  }
  if (escapes)
    refuse("its data file '{0}' is outside the model's folder; move the file into that folder",
           location);
  // Reading a pipe or a device might never end.
  if (!llvm::sys::fs::is_regular_file(realFile))
    refuse("its data file '{0}' is not a regular file", named);
  file = mapFile(realFile);
  if (file->getBuffer().starts_with("version https://git-lfs"))
    refuse("its data file '{0}' is a Git LFS pointer; run 'git lfs pull'", named);
  return file;
}

SmallVector<StringRef> Weights::getExternalPaths() const {
  SmallVector<StringRef> paths;
  for (const auto &entry : externalFiles)
    paths.push_back(entry.second->getBufferIdentifier());
  return paths;
}

} // namespace ingot::onnx
