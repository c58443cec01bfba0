// Trains the masked model, and leaves it in a folder with its input and Keras's predictions, for check.py.
#include <filesystem>

#include "nn/masked_model.hpp"
#include "weft/io.hpp"

int main(int argc, char** argv) {
  namespace keras = weft::test::keras;
  if (argc != 2) return 2;
  const std::filesystem::path folder = argv[1];
  const keras::Input x = keras::input();
  keras::Net net = keras::initial_weights();
  weft::nn::fit(net, x, keras::labels(), weft::nn::BinaryCrossentropy{}, weft::nn::RmsProp{}, {.epochs = 3});

  constexpr auto predict = [](auto model, auto input) { return model(input); };
  weft::save(folder / "model.weft", net, weft::signature<"predict", predict, decltype(weft::spec_of(x))>);
  weft::save_npy(folder / "values.npy", x.values);
  weft::save_npy(folder / "mask.npy", x.mask);
  weft::save_npy(folder / "keras.npy", keras::final_predictions());
}
