-- Every operation that the rest of tnp is composed from.
require "tnp.primitives.views"
require "tnp.primitives.construction"
require "tnp.primitives.arithmetic"
require "tnp.primitives.transcendental"
require "tnp.primitives.logic"
require "tnp.primitives.reductions"
require "tnp.primitives.products"
require "tnp.primitives.gather"
require "tnp.primitives.check"
require "tnp.primitives.matmul"

return require "tnp.primitives.ops"
