-- What the generated cases leave out: matrices large enough for LAPACK's blocks, and bad ones.
local support = require "tests.science.support"
local tnp = require "tnp"

local linalg, matmul, near, normal = tnp.linalg, tnp.matmul, support.near, support.normal

local function adjoint(a) return a:swapaxes(-1, -2):conj() end

for _, dtype in ipairs { "float64", "complex128" } do
  describe("in " .. dtype, function()
    for _, n in ipairs { 1, 4, 16, 17, 64, 203 } do
      it("square factorisations of order " .. n .. " multiply back", function()
        local a, b, eye = normal({ n, n }, dtype), normal({ n, 5 }, dtype), tnp.eye(n)
        local definite = matmul(a, adjoint(a)) + eye
        near(b, matmul(a, linalg.solve(a, b)), 1e-10)
        near(eye, matmul(a, linalg.inv(a)), 1e-10)
        local lower = linalg.cholesky(definite)
        support.same(tnp.tril(lower), lower)
        near(definite, matmul(lower, adjoint(lower)), 1e-13)
        local values, vectors = linalg.eigh(definite)
        near(definite, matmul(vectors * values, adjoint(vectors)), 1e-13)
        support.close(tnp.log(linalg.svdvals(a)):sum(), select(2, linalg.slogdet(a)), 1e-11)
      end)
    end

    for _, shape in ipairs { { 192, 70 }, { 70, 192 }, { 150, 140 }, { 3, 1 } } do
      it(("full factorisations of %d by %d multiply back"):format(unpack(shape)), function()
        local a, rank = normal(shape, dtype), math.min(unpack(shape))
        local q, r = linalg.qr(a, "complete")
        near(a, matmul(q, r), 1e-13)
        support.same(tnp.triu(r), r)
        local u, s, vh = linalg.svd(a)
        near(a, matmul(u[{ ":", tnp.slice(1, rank) }] * s, vh[tnp.slice(1, rank)]), 1e-13)
        for _, unitary in ipairs { q, u, vh } do
          near(tnp.eye(#unitary), matmul(unitary, adjoint(unitary)), 1e-13)
        end
      end)
    end
  end)
end

describe("tnp.linalg", function()
  local SINGULAR = { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }

  it("gives the same bits on any number of threads", function()
    local large, many, results = normal { 300, 300 }, normal { 3000, 3, 3 }, {}
    for threads = 1, 3, 2 do
      tnp.set_num_threads(threads)
      results[threads] = linalg.inv(large):tobytes() .. linalg.inv(many):tobytes()
    end
    assert.is_true(results[1] == results[3])
  end)

  it("refuses singular matrices, to working precision too, and names the first", function()
    support.raises("tnp.linalg.inv: the matrix given to solve is singular", linalg.inv, SINGULAR)
    support.raises("is singular", linalg.solve, tnp.ones { 40, 40 }, tnp.ones(40))
    support.raises("is singular", tnp.compile(linalg.inv), tnp.array(SINGULAR, "complex64"))
    local stack = normal { 5000, 3, 3 }
    stack[1234], stack[4321] = 0, 0
    support.raises("matrix 1234 of the 5000 given to solve is singular", linalg.inv, stack)
    support.raises("is not positive definite", linalg.cholesky, { { 1, 2 }, { 2, 1 } })
  end)

  it("solves matrices that are only badly scaled", function()
    support.close({ 1, 1 }, linalg.solve({ { 1e200, 1e200 }, { 1e-100, 2e-100 } }, { 2e200, 3e-100 }))
    support.close(1, linalg.det(tnp.diag { 1e200, 1e200, 1e-200, 1e-200 }))
    support.close({ -1, 600 * math.log(10) }, { linalg.slogdet(tnp.diag { 1e300, -1e300 }) })
    support.same({ 0, -math.huge }, { linalg.slogdet(tnp.zeros { 2, 2 }) })
  end)

  it("passes NaN through elimination, and refuses it before any iteration", function()
    for _, n in ipairs { 3, 40 } do
      local a = tnp.eye(n)
      a[{ n, 1 }] = tnp.nan
      for _, passes in ipairs { linalg.inv, linalg.det, linalg.qr } do
        assert.is_true(tnp.any(tnp.isnan((passes(a)))))
      end
      for _, bad in ipairs { tnp.nan, math.huge } do
        a[{ n, 1 }] = bad
        for _, name in ipairs { "cholesky", "eigh", "svd", "pinv", "matrix_rank" } do
          support.raises("holds a NaN or an infinity", linalg[name], a)
        end
      end
    end
  end)

  it("reads one triangle of a symmetric matrix", function()
    local lower = tnp.array { { 4, tnp.nan }, { 2, 10 } }
    support.same({ { 2, 0 }, { 1, 3 } }, linalg.cholesky(lower))
    support.same({ { 2, 1 }, { 0, 3 } }, linalg.cholesky(lower.T, true))
    support.same(linalg.eigvalsh(lower), linalg.eigvalsh(lower.T, "U"))
  end)

  it("takes matrices without rows or columns", function()
    local u, s, vh = linalg.svd(tnp.zeros { 2, 0 })
    support.same({ tnp.eye(2), tnp.zeros(0), tnp.eye(0) }, { u, s, vh })
    support.same(tnp.eye(2), (linalg.qr(tnp.zeros { 2, 0 }, "complete")))
    support.same({ 1, 1 }, linalg.det(tnp.zeros { 2, 0, 0 }))
    support.same({ 0, 0 }, (linalg.lstsq(tnp.zeros { 0, 2 }, tnp.zeros(0))))
  end)

  it("finds the shortest solution of a rank-deficient system", function()
    local x, residuals, rank = linalg.lstsq({ { 1, 1 }, { 1, 1 }, { 1, 1 } }, { 1, 2, 3 })
    support.close({ { 1, 1 }, { 2 }, 1 }, { x, residuals, rank })
    support.close(linalg.pinv(SINGULAR), linalg.pinv(tnp.array(SINGULAR, "float32")):astype "float64", 1e-6)
  end)

  it("has gradients at singular matrices and repeated values where they exist", function()
    support.close({ { -3, 6, -3 }, { 6, -12, 6 }, { -3, 6, -3 } }, tnp.grad(linalg.det)(tnp.array(SINGULAR)))
    support.close({ { 0, 0, 0 }, { 0, 0, 0 }, { 1, 0, 0 } }, tnp.grad(linalg.det)(tnp.eye(3, 3, 1)))
    support.close(tnp.zeros { 2, 2 }, tnp.grad(linalg.det)(tnp.zeros { 2, 2 }))
    local eye = tnp.eye(3)
    support.close(-tnp.ones { 3, 3 }, tnp.grad(linalg.pinv)(eye))
    support.close(-tnp.ones { 3, 3 }, tnp.grad(linalg.lstsq)(eye, tnp.ones(3)))
    support.close(eye, tnp.grad(linalg.eigvalsh)(eye))
    support.same({ 0, 0 }, tnp.grad(linalg.norm)(tnp.zeros(2)))
  end)

  it("says where there is no gradient", function()
    local tall = normal { 3, 2 }
    support.raises("use full_matrices = false", tnp.grad(linalg.svd), tall)
    support.raises('use mode = "reduced"', tnp.grad(linalg.qr), tall, "complete")
    support.close(
      tnp.grad(linalg.svdvals)(tall),
      tnp.grad(function(a) return (select(2, linalg.svd(a))) end)(tall)
    )
  end)

  it("explains shapes that do not fit", function()
    support.raises("must be square, but has the shape (2, 3)", linalg.inv, tnp.ones { 2, 3 })
    support.raises("give a stack of vectors the shape", linalg.solve, normal { 5, 3, 3 }, tnp.ones { 5, 3 })
  end)
end)

describe("a narrower instruction set", function() require "tests.backends.cpu.repeat_narrower"(it) end)
