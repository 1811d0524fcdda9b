local suite = require "tests.oracle.suite"

suite.describe("gradient", "CPU", function(topic) return topic ~= "types" end)
