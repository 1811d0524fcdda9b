local suite = require "tests.oracle.suite"

local FROM_INTEGERS = { creation = true, elementwise = true, statistics = true }

suite.describe("eager", "CPU")
suite.describe("default_float", "CPU", function(topic) return FROM_INTEGERS[topic] end)
