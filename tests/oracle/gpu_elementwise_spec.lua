local suite = require "tests.oracle.suite"

suite.describe("eager", "GPU", function(topic) return topic == "elementwise" end)
