#include "compiler/onnx/Proto.h"

#include "compiler/onnx/Vocabulary.h"

#include <protozero/exception.hpp>
#include <protozero/pbf_reader.hpp>

using llvm::StringRef;
using protozero::pbf_wire_type;

namespace ingot::onnx {
namespace {

/// A cursor over a message's fields. Unlike protozero's, it checks each field's wire type.
class Field {
public:
  explicit Field(StringRef message) : reader(message.data(), message.size()) {}

  bool next() {
    if (unread)
      reader.skip();
    unread = reader.next();
    return unread;
  }

  uint32_t number() const { return reader.tag(); }

  int64_t integer() { return take(pbf_wire_type::varint).get_int64(); }

  StringRef bytes() {
    protozero::data_view view = take(pbf_wire_type::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  /// The encoded elements of a repeated field, which a writer may pack or list one by one.
  StringRef run(pbf_wire_type elementType) {
    if (reader.wire_type() == pbf_wire_type::length_delimited)
      return bytes();
    const char *begin = reader.data().data();
    take(elementType).skip();
    return {begin, static_cast<size_t>(reader.data().data() - begin)};
  }

  void appendTo(llvm::SmallVectorImpl<int64_t> &values) {
    StringRef varints = run(pbf_wire_type::varint);
    for (const char *at = varints.begin(); at != varints.end();)
      values.push_back(static_cast<int64_t>(protozero::decode_varint(&at, varints.end())));
  }

  void appendTo(llvm::SmallVectorImpl<float> &values) {
    if (reader.wire_type() == pbf_wire_type::fixed32)
      return values.push_back(take(pbf_wire_type::fixed32).get_float());
    auto floats = take(pbf_wire_type::length_delimited).get_packed_float();
    for (float value : floats)
      values.push_back(value);
  }

private:
  protozero::pbf_reader &take(pbf_wire_type type) {
    if (reader.wire_type() != type)
      throw protozero::unknown_pbf_wire_type_exception();
    unread = false;
    return reader;
  }

  protozero::pbf_reader reader;
  bool unread = false;
};

template <typename Visitor>
void forEachField(StringRef message, Visitor visit) {
  try {
    for (Field field(message); field.next();)
      visit(field);
  } catch (const protozero::end_of_buffer_exception &) {
    refuse("it ends in the middle of a field, so it is truncated or not an ONNX model; "
           "download or export it again");
  } catch (const protozero::exception &) {
    refuse("it is not an ONNX model, or it is damaged; download or export it again");
  }
}

/// Calls `visit` on each occurrence of the nested message `number`.
template <typename Visitor>
void forEachMessage(StringRef message, uint32_t number, Visitor visit) {
  forEachField(message, [&](Field &field) {
    if (field.number() == number)
      visit(field.bytes());
  });
}

StringRef normalizeDomain(StringRef domain) { return domain == "ai.onnx" ? "" : domain; }

void readExternalEntry(StringRef bytes, TensorProto::ExternalData &external) {
  enum : uint8_t { Key = 1, Value };
  StringRef key, value;
  forEachMessage(bytes, Key, [&](StringRef text) { key = text; });
  forEachMessage(bytes, Value, [&](StringRef text) { value = text; });
  if (key == "location")
    external.location = value;
  else if (key == "offset")
    external.offset = value;
  else if (key == "length")
    external.length = value;
}

AttributeProto readAttribute(StringRef bytes) {
  enum : uint8_t {
    Name = 1,
    Float,
    Int,
    String,
    Tensor,
    Graph,
    Floats,
    Ints,
    Strings,
    Tensors,
    Graphs,
    Type = 14,
    Types,
    Reference = 21,
    SparseTensor,
    SparseTensors
  };
  AttributeProto attribute;
  forEachField(bytes, [&](Field &field) {
    uint32_t number = field.number();
    if (number == Name)
      attribute.name = field.bytes();
    else if (number == Float || number == Floats)
      field.appendTo(attribute.floats);
    else if (number == Int || number == Ints)
      field.appendTo(attribute.ints);
    else if (number == String || number == Strings)
      attribute.strings.push_back(field.bytes());
    else if (number == Tensor)
      attribute.tensor = field.bytes();
    else if (number == Graph)
      attribute.graph = field.bytes();
    else if (number == Reference)
      attribute.reference = field.bytes();
    else if (llvm::is_contained({Tensors, Graphs, Type, Types, SparseTensor, SparseTensors},
                                number))
      attribute.hasOtherValue = true;
  });
  return attribute;
}

NodeProto readNode(StringRef bytes) {
  enum : uint8_t { Input = 1, Output, Name, OpType, Attribute, Domain = 7, Overload };
  NodeProto node;
  forEachField(bytes, [&](Field &field) {
    uint32_t number = field.number();
    if (number == Input)
      node.inputs.push_back(field.bytes());
    else if (number == Output)
      node.outputs.push_back(field.bytes());
    else if (number == Name)
      node.name = field.bytes();
    else if (number == OpType)
      node.opType = field.bytes();
    else if (number == Attribute)
      node.attributes.push_back(readAttribute(field.bytes()));
    else if (number == Domain)
      node.domain = normalizeDomain(field.bytes());
    else if (number == Overload)
      node.overload = field.bytes();
  });
  return node;
}

ValueInfoProto::Dimension readDimension(StringRef bytes) {
  enum : uint8_t { Extent = 1, Name };
  ValueInfoProto::Dimension dimension;
  forEachField(bytes, [&](Field &field) {
    if (field.number() == Name) {
      dimension.name = field.bytes();
    } else if (field.number() == Extent) {
      // Some exporters write -1 for an unknown extent.
      if (int64_t extent = field.integer(); extent >= 0)
        dimension.extent = extent;
    }
  });
  return dimension;
}

void readTensorType(StringRef bytes, ValueInfoProto &info) {
  enum : uint8_t { ElementType = 1, Shape };
  constexpr uint32_t dimensionField = 1;
  forEachField(bytes, [&](Field &field) {
    if (field.number() == ElementType) {
      info.dataType = field.integer();
    } else if (field.number() == Shape) {
      auto &shape = info.shape.emplace();
      forEachMessage(field.bytes(), dimensionField,
                     [&](StringRef dimension) { shape.push_back(readDimension(dimension)); });
    }
  });
}

ValueInfoProto readValueInfo(StringRef bytes) {
  enum : uint8_t { Name = 1, Type };
  constexpr uint32_t tensorTypeField = 1;
  ValueInfoProto info;
  forEachField(bytes, [&](Field &field) {
    if (field.number() == Name)
      info.name = field.bytes();
    else if (field.number() == Type)
      forEachMessage(field.bytes(), tensorTypeField,
                     [&](StringRef type) { readTensorType(type, info); });
  });
  return info;
}

OpsetProto readOpset(StringRef bytes) {
  enum : uint8_t { Domain = 1, Version };
  OpsetProto opset;
  forEachField(bytes, [&](Field &field) {
    if (field.number() == Domain)
      opset.domain = normalizeDomain(field.bytes());
    else if (field.number() == Version)
      opset.version = field.integer();
  });
  return opset;
}

FunctionProto readFunction(StringRef bytes) {
  enum : uint8_t {
    Name = 1,
    Input = 4,
    Output,
    Attribute,
    Node,
    OpsetImport = 9,
    Domain,
    Default,
    Overload = 13
  };
  FunctionProto function;
  forEachField(bytes, [&](Field &field) {
    uint32_t number = field.number();
    if (number == Name)
      function.name = field.bytes();
    else if (number == Input)
      function.inputs.push_back(field.bytes());
    else if (number == Output)
      function.outputs.push_back(field.bytes());
    else if (number == Attribute)
      function.attributes.push_back(field.bytes());
    else if (number == Node)
      function.nodes.push_back(readNode(field.bytes()));
    else if (number == OpsetImport)
      function.opsets.push_back(readOpset(field.bytes()));
    else if (number == Domain)
      function.domain = normalizeDomain(field.bytes());
    else if (number == Default)
      function.defaults.push_back(readAttribute(field.bytes()));
    else if (number == Overload)
      function.overload = field.bytes();
  });
  return function;
}

} // namespace

TensorProto readTensor(StringRef bytes) {
  enum : uint8_t {
    Dims = 1,
    DataType,
    FloatData = 4,
    Int32Data,
    Int64Data = 7,
    Name,
    RawData,
    DoubleData,
    UInt64Data,
    ExternalData = 13,
    DataLocation
  };
  TensorProto tensor;
  TensorProto::ExternalData external;
  bool isExternal = false;
  forEachField(bytes, [&](Field &field) {
    uint32_t number = field.number();
    if (number == Dims)
      field.appendTo(tensor.dims);
    else if (number == DataType)
      tensor.dataType = field.integer();
    else if (number == Name)
      tensor.name = field.bytes();
    else if (number == RawData)
      tensor.fixedRuns.push_back(field.bytes());
    else if (number == FloatData)
      tensor.fixedRuns.push_back(field.run(pbf_wire_type::fixed32));
    else if (number == DoubleData)
      tensor.fixedRuns.push_back(field.run(pbf_wire_type::fixed64));
    else if (number == Int32Data || number == Int64Data || number == UInt64Data)
      tensor.varintRuns.push_back(field.run(pbf_wire_type::varint));
    else if (number == ExternalData)
      readExternalEntry(field.bytes(), external);
    else if (number == DataLocation)
      isExternal = field.integer() != 0;
  });
  if (isExternal)
    tensor.external = external;
  return tensor;
}

GraphProto readGraph(StringRef bytes) {
  enum : uint8_t { Node = 1, Initializer = 5, Input = 11, Output, SparseInitializer = 15 };
  GraphProto graph;
  forEachField(bytes, [&](Field &field) {
    uint32_t number = field.number();
    if (number == Node)
      graph.nodes.push_back(readNode(field.bytes()));
    else if (number == Initializer)
      graph.initializers.push_back(readTensor(field.bytes()));
    else if (number == Input)
      graph.inputs.push_back(readValueInfo(field.bytes()));
    else if (number == Output)
      graph.outputs.push_back(readValueInfo(field.bytes()));
    else if (number == SparseInitializer)
      graph.hasSparseInitializers = true;
  });
  return graph;
}

ModelProto readModel(StringRef bytes) {
  enum : uint8_t { Graph = 7, OpsetImport, Function = 25 };
  ModelProto model;
  forEachField(bytes, [&](Field &field) {
    if (field.number() == Graph)
      model.graph = readGraph(field.bytes());
    else if (field.number() == OpsetImport)
      model.opsets.push_back(readOpset(field.bytes()));
    else if (field.number() == Function)
      model.functions.push_back(readFunction(field.bytes()));
  });
  return model;
}

} // namespace ingot::onnx
