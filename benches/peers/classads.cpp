// Reads ads, one to a line. Prints the median seconds of a one-way match, how many ads meet it, and the ten best.

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <memory>
#include <vector>

#include <classad/classad_distribution.h>

int main(int, char **arguments) {
  classad::ClassAdParser parser;
  std::vector<std::unique_ptr<classad::ClassAd>> ads;
  std::ifstream file(arguments[1]);
  for (std::string line; std::getline(file, line);) ads.emplace_back(parser.ParseClassAd(line));
  const std::unique_ptr<classad::ExprTree> requirements(parser.ParseExpression(arguments[2]));

  std::vector<std::pair<long long, std::string>> best;
  std::vector<double> seconds;
  for (int run = 0; run < 21; run++) {
    const auto started = std::chrono::steady_clock::now();
    best.clear();
    for (const auto &ad : ads) {
      classad::Value value;
      if (bool is_met = false; ad->EvaluateExpr(requirements.get(), value) && value.IsBooleanValue(is_met) && is_met) {
        auto &[rank, name] = best.emplace_back();
        ad->EvaluateAttrInt("Memory", rank);
        ad->EvaluateAttrString("Name", name);
        rank = -rank;
      }
    }
    std::partial_sort(best.begin(), best.begin() + 10, best.end());
    seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
  }
  std::ranges::sort(seconds);
  std::cout << seconds[seconds.size() / 2] << ' ' << best.size();
  for (int at = 0; at < 10; at++) std::cout << ' ' << best[at].second;
}
