// RNN, GRU and LSTM. The inputs' share of the gates is one product, made before the loop.
#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/Gathers.h"
#include "compiler/onnx/operators/MatMuls.h"

#include <array>
#include <optional>
#include <vector>

using namespace mlir;

namespace ingot::onnx {
namespace {

struct Activation {
  StringRef name;
  Scalar (*formula)(Scalar x, double alpha, double beta);
  /// The parameters that it takes, at their defaults.
  std::optional<double> alpha = {}, beta = {};

  Scalar operator()(Scalar x) const { return formula(x, alpha.value_or(0), beta.value_or(0)); }
};

constexpr auto activations = std::to_array<Activation>({
    {"Relu", [](Scalar x, double, double) { return maximum(x, 0); }},
    {"Tanh", [](Scalar x, double, double) { return tanh(x); }},
    {"Sigmoid", [](Scalar x, double, double) { return 1 / (1 + exp(-x)); }},
    {"Softsign", [](Scalar x, double, double) { return x / (1 + abs(x)); }},
    {"Softplus", [](Scalar x, double, double) { return maximum(x, 0) + log(1 + exp(-abs(x))); }},
    {"Affine", [](Scalar x, double a, double b) { return x * a + b; }, 1, 0},
    {"LeakyRelu", [](Scalar x, double a, double) { return where(x < 0, x * a, x); }, 0.01},
    {"ThresholdedRelu", [](Scalar x, double a, double) { return where(x > a, x, 0); }, 1},
    {"ScaledTanh", [](Scalar x, double a, double b) { return tanh(x * b) * a; }, 1, 1},
    {"HardSigmoid", [](Scalar x, double a, double b) { return clamp(x * a + b, 0, 1); }, 0.2, 0.5},
    {"Elu", [](Scalar x, double a, double) { return where(x < 0, (exp(x) - 1) * a, x); }, 1},
});

/// Those of every direction. Each takes from the lists of parameters only what it needs.
std::vector<Activation> readActivations(const Node &node, ArrayRef<StringRef> defaults,
                                        int64_t directions) {
  SmallVector<StringRef> names;
  for (int64_t direction = 0; direction < directions; ++direction)
    llvm::append_range(names, defaults);
  if (const AttributeProto *given = node.findAttribute("activations")) {
    if (given->strings.size() < names.size())
      refuse("it has {0} activations, but needs {1}", given->strings.size(), names.size());
    names.assign(given->strings.begin(), given->strings.end());
  }
  ArrayRef<float> alphas = node.getFloatList("activation_alpha");
  ArrayRef<float> betas = node.getFloatList("activation_beta");

  std::vector<Activation> chosen;
  for (StringRef name : names) {
    const auto *found = llvm::find_if(
        activations, [&](const Activation &known) { return known.name.equals_insensitive(name); });
    if (found == activations.end())
      refuse("its activation '{0}' is not one that ONNX defines", name);
    Activation &activation = chosen.emplace_back(*found);
    if (activation.alpha && !alphas.empty())
      activation.alpha = alphas.consume_front();
    if (activation.beta && !betas.empty())
      activation.beta = betas.consume_front();
  }
  return chosen;
}

/// One direction of a layer, in the compute type.
struct Cell {
  const Node &node;
  Builder &b;
  Dim size;
  /// The recurrence's weights, as [size, gates * size], and its bias.
  Tensor weights, bias;
  std::optional<Tensor> peepholes;
  ArrayRef<Activation> activations;

  /// `count` gates' worth of the last axis.
  Tensor cut(const Tensor &gates, int64_t first, int64_t count = 1) const {
    return b.sliceAxis(gates, gates.getRank() - 1, size * first, size * count);
  }

  /// The recurrence's share of `count` gates.
  Tensor recur(const Tensor &hidden, int64_t first, int64_t count) const {
    return b.map({multiplyMatrices(b, hidden, cut(weights, first, count)), cut(bias, first, count)},
                 [](Scalar x, Scalar y) { return x + y; });
  }

  Scalar activate(size_t which, Scalar x) const {
    double limit = node.getFloat("clip", 0);
    return activations[which](limit > 0 ? clamp(x, -limit, limit) : x);
  }
};

/// These give the next states, from the inputs' share of the gates and the present states.
Results stepRNN(const Cell &cell, const Tensor &fed, ArrayRef<Tensor> states) {
  return {cell.b.map({fed, cell.recur(states[0], 0, 1)},
                     [&](Scalar x, Scalar h) { return cell.activate(0, x + h); })};
}

Results stepGRU(const Cell &cell, const Tensor &fed, ArrayRef<Tensor> states) {
  Builder &b = cell.b;
  const Tensor &hidden = states[0];
  bool resetsLast = cell.node.getFlag("linear_before_reset");
  Tensor recurred = cell.recur(hidden, 0, resetsLast ? 3 : 2);
  auto getGate = [&](int64_t gate) {
    return b.map({cell.cut(fed, gate), cell.cut(recurred, gate)},
                 [&](Scalar x, Scalar h) { return cell.activate(0, x + h); });
  };
  auto reset = [&](const Tensor &x) {
    return b.map({getGate(1), x}, [](Scalar gate, Scalar h) { return gate * h; });
  };
  Tensor kept = resetsLast ? reset(cell.cut(recurred, 2)) : cell.recur(reset(hidden), 2, 1);
  return {b.map({getGate(0), cell.cut(fed, 2), kept, hidden},
                [&](Scalar update, Scalar x, Scalar h, Scalar previous) {
                  return (1 - update) * cell.activate(1, x + h) + update * previous;
                })};
}

Results stepLSTM(const Cell &cell, const Tensor &fed, ArrayRef<Tensor> states) {
  enum Gate : uint8_t { Input, Output, Forget, Candidate };
  Builder &b = cell.b;
  Tensor sums = b.map({fed, cell.recur(states[0], 0, 4)}, [](Scalar x, Scalar h) { return x + h; });
  auto getGate = [&](Gate gate, const Tensor &memory) {
    if (!cell.peepholes)
      return b.map({cell.cut(sums, gate)}, [&](Scalar x) { return cell.activate(0, x); });
    return b.map({cell.cut(sums, gate), cell.cut(*cell.peepholes, gate), memory},
                 [&](Scalar x, Scalar p, Scalar c) { return cell.activate(0, x + p * c); });
  };
  bool isCoupled = cell.node.getFlag("input_forget");
  Tensor memory = b.map(
      {getGate(Input, states[1]), getGate(Forget, states[1]), cell.cut(sums, Candidate), states[1]},
      [&](Scalar input, Scalar forget, Scalar x, Scalar previous) {
        return (isCoupled ? 1 - input : forget) * previous + input * cell.activate(1, x);
      });
  return {b.map({getGate(Output, memory), memory},
                [&](Scalar output, Scalar c) { return output * cell.activations[2](c); }),
          memory};
}

struct Kind {
  int64_t gates, states;
  Results (*step)(const Cell &, const Tensor &, ArrayRef<Tensor>);
  ArrayRef<StringRef> activations;
};

enum InputIndex : uint8_t { X, W, R, Bias, Lengths, FirstState, Peepholes = 7 };

/// Gives the last states, then the hidden state at every time. An entry of the batch rests, and
/// gives zeros, at the times beyond its length.
Results runDirection(const Cell &cell, const Kind &kind, const Tensor &fed,
                     ArrayRef<Tensor> initial, bool isBackward) {
  Builder &b = cell.b;
  const Dim &length = fed.shape[0];
  std::optional<Tensor> lengths;
  if (cell.node.hasInput(Lengths))
    lengths = b.insertAxis(checkRange(b, cell.node.getInputOfShape(Lengths, fed.shape[1]), 0,
                                      length, "sequence length"),
                           1);
  Results results = b.repeat(length, 1, initial, [&](const Dim &index, ArrayRef<Tensor> states) {
    Dim time = isBackward ? length - 1 - index : index;
    Results next = kind.step(cell, b.pick(fed, 0, time), states);
    if (!lengths)
      return Builder::Step{next, {next[0]}};
    Tensor isActive =
        b.mapAll(*lengths, [&](Point &point) { return point.get(time, point[0].type) < point[0]; });
    Tensor output = b.map({isActive, next[0], b.getNumber(0, fed.elementType)}, where);
    for (auto [state, previous] : llvm::zip_equal(next, states))
      state = b.map({isActive, state, previous}, where);
    return Builder::Step{next, {output}};
  });
  if (isBackward)
    results.back() = b.reverse(results.back(), 0);
  return results;
}

Results importLayer(const Node &node, Builder &b, const Kind &kind) {
  StringRef way = node.getChoice("direction", {"forward", "reverse", "bidirectional"});
  int64_t directions = way == "bidirectional" ? 2 : 1, batchAxis = node.getFlag("layout") ? 0 : 1;
  Type given = node.getInput(X).elementType, type = getComputeType(given);
  Tensor x = b.moveAxis(b.cast(node.getInput(X, 3, 3), type), batchAxis, 1);
  Dim batch = x.shape[1], size = node.getInput(R, 3, 3).shape[2], width = size * kind.gates;
  if (node.findAttribute("hidden_size"))
    b.requireEqual(node.getInt("hidden_size"), size,
                   "attribute 'hidden_size' is {0}, but the weights are for {1}");
  auto read = [&](size_t input, ArrayRef<Dim> shape) {
    bool isLeftOut = input > R && !node.hasInput(input);
    return isLeftOut ? b.fill(shape, 0, type) : b.cast(node.getInputOfShape(input, shape), type);
  };
  Shape stateShape{directions, batch, size};
  std::swap(stateShape[batchAxis], stateShape[1]);
  size_t count = kind.activations.size();
  std::vector<Activation> chosen = readActivations(node, kind.activations, directions);

  std::vector<Results> parts(1 + kind.states);
  for (int64_t direction = 0; direction < directions; ++direction) {
    auto readOwn = [&](size_t input, ArrayRef<Dim> shape) {
      return b.pick(read(input, join(Dim(directions), shape)), 0, direction);
    };
    Tensor biases = b.reshape(readOwn(Bias, width * 2), {2, width});
    Cell cell{node,
              b,
              size,
              b.transpose(readOwn(R, {width, size}), {1, 0}),
              b.pick(biases, 0, 1),
              std::nullopt,
              ArrayRef(chosen).slice(direction * count, count)};
    if (kind.step == stepLSTM && node.hasInput(Peepholes))
      cell.peepholes = readOwn(Peepholes, size * 3);
    Tensor fed = multiplyMatrices(b, x, b.transpose(readOwn(W, {width, x.shape[2]}), {1, 0}));
    fed = b.map({fed, b.pick(biases, 0, 0)}, [](Scalar sum, Scalar bias) { return sum + bias; });

    Results initial;
    for (int64_t state = 0; state < kind.states; ++state)
      initial.push_back(b.pick(read(FirstState + state, stateShape), 1 - batchAxis, direction));
    Results results = runDirection(cell, kind, fed, initial, way == "reverse" || direction == 1);
    parts[0].push_back(
        b.insertAxis(b.moveAxis(results.pop_back_val(), 1, batchAxis), 2 - batchAxis));
    for (auto [state, last] : llvm::enumerate(results))
      parts[1 + state].push_back(b.insertAxis(last, 1 - batchAxis));
  }

  Results outputs;
  for (const Results &part : parts)
    outputs.push_back(b.cast(b.concat(part, (outputs.empty() ? 2 : 1) - batchAxis), given));
  return outputs;
}

Results importRNN(const Node &node, Builder &b) {
  return importLayer(node, b, {1, 1, stepRNN, {"Tanh"}});
}

Results importGRU(const Node &node, Builder &b) {
  return importLayer(node, b, {3, 1, stepGRU, {"Sigmoid", "Tanh"}});
}

Results importLSTM(const Node &node, Builder &b) {
  return importLayer(node, b, {4, 2, stepLSTM, {"Sigmoid", "Tanh", "Tanh"}});
}

} // namespace

ArrayRef<Operator> getRecurrentOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"RNN", importRNN, Floats, 7},
      {"GRU", importGRU, Floats, 7},
      {"LSTM", importLSTM, Floats, 7},
  });
  return rows;
}

} // namespace ingot::onnx
