-- busted memoizes ffi.cdef, ffi.typeof and ffi.metatype to survive reloading modules. Nothing is
-- reloaded here, and the specs should meet the same FFI as users do.
package.loaded["busted.luajit"] = function() end

-- Keeps the results in step with anything that a crash prints.
io.stdout:setvbuf("line")

require "busted.runner" { standalone = false }
