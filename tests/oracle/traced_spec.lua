local suite = require "tests.oracle.suite"

suite.describe("compiled", "CPU")
suite.describe("mapped", "CPU")
