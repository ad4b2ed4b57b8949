#include "runtime/formats/ArrayFile.h"
#include "runtime/formats/Element.h"
#include "runtime/formats/Npy.h"
#include "runtime/formats/ValueSyntax.h"
#include "test/unit/runtime/Support.h"

#include <cmath>

namespace ingot::runtime::test {
namespace {

using namespace std::string_literals;

/// The value as printed, or the message.
std::string show(const StatusOr<Array> &array) {
  return array.ok() ? printValue(*array) : array.status().message();
}

std::string reprint(std::string_view text) { return show(parseValue(text, ElementType::I32)); }

std::string npy(const std::string &header, const std::string &data, char version = 1) {
  return concat("\x93NUMPY", version, '\0', static_cast<char>(header.size()),
                std::string(version == 1 ? 1 : 3, '\0'), header, data);
}

std::string dictionary(std::string_view descr, std::string_view shape, bool fortran = false) {
  return concat("{'descr': ", descr, ", 'fortran_order': ", fortran ? "True" : "False",
                ", 'shape': ", shape, ", }\n");
}

std::string read(const std::string &file) { return show(parseNpy(bytesOf(file))); }

TEST(ValueSyntax, ReadsEveryForm) {
  EXPECT_EQ(reprint("2x2xf32=1,2.5,-3,+4"), "2x2xf32=1 2.5 -3 4");
  EXPECT_EQ(reprint("2x2xi8=[1 2][3 4]"), "2x2xi8=1 2 3 4");
  EXPECT_EQ(reprint("3xu8=255"), "3xui8=255 255 255");
  EXPECT_EQ(reprint("2xf64"), "2xf64=0 0");
  EXPECT_EQ(reprint("2xbool=true,0"), "2xi1=1 0");
  EXPECT_EQ(reprint("4xf32=inf,-inf,nan,-0"), "4xf32=inf -inf nan -0");
  EXPECT_EQ(reprint("0x3xf32="), "0x3xf32=");
  EXPECT_EQ(reprint("f16=0.1"), "f16=0.1");
  EXPECT_EQ(reprint("-7"), "i32=-7");
  EXPECT_EQ(reprint("ui64=18446744073709551615"), "ui64=18446744073709551615");
  EXPECT_EQ(printValue(must(parseValue("5xi32=1", ElementType::I32)), 2), "5xi32=1 1 ... (3 more)");
}

TEST(ValueSyntax, ExplainsMistakes) {
  EXPECT_EQ(reprint("2x2xf32=1,2,3"), "2x2xf32 has 4 elements, but 3 are given");
  EXPECT_EQ(reprint("i8=128"), "'128' is out of range for i8");
  EXPECT_EQ(reprint("f16=65520"), "'65520' is out of range for f16");
  EXPECT_EQ(reprint("ui8=-1"), "'-1' is not a valid ui8");
  EXPECT_EQ(reprint("1.5"), "'1.5' is not a valid i32");
  EXPECT_EQ(reprint("?x2xf32"), "'?' in '?x2xf32' is not a dimension; a type looks like 2x3xf32");
  EXPECT_EQ(reprint("-1xf32"), "-1xf32 has a negative dimension");
  EXPECT_EQ(reprint("x.npy"), "a file's name needs an @ before it, as in @x.npy");
  EXPECT_TRUE(reprint("2xf31").starts_with("'f31' is not an element type; they are i1, i8"));
  EXPECT_TRUE(reprint("4294967296x4294967296xf32").ends_with("overflows 63 bits"));
}

TEST(ValueSyntax, ReadsRawFilesOfTheRightSize) {
  TemporaryFolder folder;
  must(writeFile(folder / "raw", {bytesOf("\1\0\2\1"s)}));
  EXPECT_EQ(reprint("2xi16=@" + folder / "raw"), "2xi16=1 258");
  EXPECT_EQ(reprint("4xi1=@" + folder / "raw"), "4xi1=1 0 1 1");
  EXPECT_TRUE(reprint("2xf32=@" + folder / "raw").ends_with("has 4 bytes, but 2xf32 takes 8"));
}

TEST(Element, EveryNarrowFloatSurvivesPrinting) {
  for (ElementType type : {ElementType::F16, ElementType::BF16}) {
    for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
      const auto *element = reinterpret_cast<const std::byte *>(&bits);
      uint32_t parsed = 0;
      must(parseElement(type, printElement(type, element), reinterpret_cast<std::byte *>(&parsed)));
      ASSERT_TRUE(parsed == bits || std::isnan(toDouble(type, element))) << bits;
    }
  }
}

TEST(Element, NarrowFloatsHaveTheirKnownValues) {
  auto value = [](ElementType type, uint16_t bits) {
    return toDouble(type, reinterpret_cast<const std::byte *>(&bits));
  };
  EXPECT_EQ(value(ElementType::F16, 0x3c00), 1);
  EXPECT_EQ(value(ElementType::F16, 0xfbff), -65504);
  EXPECT_EQ(value(ElementType::F16, 0x0001), std::ldexp(1, -24));
  EXPECT_EQ(value(ElementType::BF16, 0x4049), 3.140625);
  EXPECT_EQ(reprint("3xf16=2049,2051,1e-9"), "3xf16=2048 2052 0");
}

TEST(Npy, ReadsEveryVersionAndLayout) {
  for (char version : {1, 2, 3})
    EXPECT_EQ(read(npy(dictionary("'<u2'", "(2,)"), "\1\0\0\1"s, version)), "2xui16=1 256");
  EXPECT_EQ(read(npy(dictionary("'>i2'", "(2L,)"), "\1\0\0\1"s)), "2xi16=256 1");
  EXPECT_EQ(read(npy(dictionary("'|i1'", "(2, 3)", true), "\1\4\2\5\3\6")), "2x3xi8=1 2 3 4 5 6");
  EXPECT_EQ(read(npy(dictionary("'|b1'", "()"), "\2")), "i1=1");
  EXPECT_EQ(read(npy(dictionary("'<f8'", "(3, 0)", true), "")), "3x0xf64=");
  EXPECT_EQ(read(npy(R"({"shape":(1,),"fortran_order":False,"descr":"<f2"})", "\0\x3c"s)),
            "1xf16=1");
}

TEST(Npy, ExplainsWhatItCannotRead) {
  EXPECT_TRUE(read("").starts_with("it is not a .npy file"));
  EXPECT_TRUE(read(npy("{}", "", 4)).starts_with("it has .npy format version 4"));
  EXPECT_TRUE(read(npy(dictionary("'<c8'", "()"), "")).starts_with("its dtype, '<c8', is not"));
  EXPECT_TRUE(read(npy(dictionary("[('a', '<f4')]", "()"), "")).starts_with("its dtype, 'struct"));
  EXPECT_TRUE(read(npy(dictionary("''", "()"), "")).starts_with("its dtype, '', is not"));
  EXPECT_EQ(read(npy(dictionary("'<f4'", "(a,)"), "")), "its header is malformed");
  EXPECT_EQ(read(npy(dictionary("'<f4'", "(1000000000000,)"), "abc")),
            "it is truncated: 1000000000000xf32 takes 4000000000000 bytes, but only 3 follow the "
            "header");

  std::string whole = npy(dictionary("'<f4'", "(1,)"), "abcd");
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_FALSE(parseNpy(bytesOf(whole).first(size)).ok()) << size;
}

TEST(Npy, WritesWhatItReads) {
  TemporaryFolder folder;
  for (const char *text : {"i1=1", "2xi8=-1 2", "1x2xui32=3 4", "0x2xf16=", "2xbf16=1.5 -2"}) {
    Array array = must(parseValue(text, ElementType::F32));
    must(writeNpy(folder / "a.npy", array));
    EXPECT_EQ(show(readArrayFile(folder / "a.npy", {})), text);
    EXPECT_EQ((std::filesystem::file_size(folder / "a.npy") - array.data.size()) % 64, 0U);
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path), {}), 1);
  EXPECT_TRUE(failsWith(writeNpy(folder / "absent/a.npy", {}), StatusCode::NotFound, "write"));
}

} // namespace
} // namespace ingot::runtime::test
