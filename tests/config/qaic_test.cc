#include "config/config_test.h"
#include "support/shared_data.h"

namespace weft::test {
namespace {

class QaicConfig : public ConfigTest {
 protected:
  DeviceConfig devices_of(std::string_view content) const {
    write("c", content);
    return from_options("--config c --device dev").devices;
  }

  /// Of a config that has `component` before a sound sink.
  std::string refusal_of(const std::string& component) const {
    return file_refusal("[" + component + R"(, {"component": "sink", "sink": "etb"}])");
  }
};

TEST_F(QaicConfig, TheVendorsSampleIsUnderstood) {
  WEFT_REQUIRE_SHARED_DATA();
  const DeviceConfig config =
      from_options("--device dev --config " + shared_data("qaic/trace_config.json")).devices;
  EXPECT_EQ(config.sink->kind, DeviceSink::kPcie);
  EXPECT_EQ(config.sink->bytes, 8 * kMiB);
  EXPECT_EQ(config.event_rules.at(0).subsystems.at(0).text, "neural_proc_all");
  EXPECT_EQ(config.event_rules.at(0).events.at(0).text, "all");
  EXPECT_EQ(config.log_rules.at(0).lowest_level, 3);
  EXPECT_EQ(config.log_rules.at(0).is_live, false);
}

TEST_F(QaicConfig, ItMayBeTypedLoosely) {
  const DeviceConfig config = devices_of(
      "\xef\xbb\xbf// mine\r\n[ {\"Component\": \" SINK\", \"Sink \": \"ETR\", \"buffer_size\": "
      "\"2\",\r\n"
      "\"MODE\": \"StopOnFull\"}, {\"component\": \"sw_event\", \"config\":\r\n"
      "{\"subsystem\": \"Neural_Proc_01\", \"events\": \"x\"}} ]\r\n");
  EXPECT_EQ(config.sink->text(), "etr of 2.0 MiB, stoponfull");
  EXPECT_EQ(config.event_rules.at(0).subsystems.at(0).text, "neural_proc_1");
  EXPECT_EQ(config.event_rules.at(0).events.at(0).place, "c: [1].config.events");
}

TEST_F(QaicConfig, AnErrorNamesThePathAndWhatIsAccepted) {
  EXPECT_EQ(refusal_of(R"({"component": "hw_event"})"),
            R"(c: [0].component is "hw_event"; use sink, ulog or sw_event)");
  EXPECT_EQ(refusal_of("7"), R"(c: [0] is "7"; use an object with component)");
  EXPECT_EQ(refusal_of(R"({"component": "sink"})"), "c: [0].sink is missing; use etb, etr or pcie");
  EXPECT_EQ(refusal_of(R"({"component": "sink", "sink": "etb", "mode": "ring"})"),
            R"(c: [0].mode is "ring"; use circular or stoponfull)");
  for (const std::string size : {"0", "513", "-1", "true"}) {
    EXPECT_EQ(refusal_of(R"({"component": "sink", "sink": "etr", "buffer_size": )" + size + "}"),
              "c: [0].buffer_size is \"" + size + "\"; use a number of MB from 1 to 512");
  }
  EXPECT_EQ(refusal_of(R"({"component": "sink", "sink": "pcie"})"),
            "c: [1] is a second sink; keep one");
  EXPECT_EQ(refusal_of(R"({"component": "ulog", "config": [{"subsystem": "proc_all", "logs":
                           [{"name": "all"}, {"name": "all", "level": "Loud"}]}]})"),
            "c: [0].config[0].logs[1].level is \"Loud\"; use Fatal, Error, Warning, Info, Debug or "
            "Verbose");
  EXPECT_TRUE(
      contains(refusal_of(R"({"component": "sw_event", "config": [{"subsystem": ["nsp0"]}]})"),
               R"(c: [0].config[0].subsystem[0] is "nsp0"; use proc_all, system_proc,)"));
  EXPECT_EQ(refusal_of("{\"sink\": 1,\n\"SINK\": 2}"), "c:2: sink is given twice; keep one");
  EXPECT_TRUE(contains(file_refusal("[]"), "c has no sink"));
  EXPECT_TRUE(contains(file_refusal("[\n{},\n]"), "c:3: this is not JSON"));
  EXPECT_TRUE(contains(file_refusal("[{\"a\":" + std::string(100000, '[')), "nest over 32 deep"));
}

TEST_F(QaicConfig, AnAddressMayHaveANameAnOffsetAndASize) {
  for (const char* text : {"/dev/uio0", "a=/dev/mem:0x80000000:0x100000",
                           "/sys/bus/pci/devices/0000:01:00.0/resource2:0x1000"}) {
    EXPECT_EQ(DeviceAddress::parse(text).text(), text);
  }
  EXPECT_EQ(DeviceAddress::parse("/a=b:16M").text(), "/a=b:0x1000000");
}

}  // namespace
}  // namespace weft::test
