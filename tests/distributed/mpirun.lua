-- Starts jobs of Open MPI that stay on this machine, and that share its cores politely.
local mpirun = {}

local SETTINGS = table.concat({
  "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
  "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_oob_tcp_if_include=lo",
  "OMPI_MCA_plm=isolated OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1",
  "OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_odls_base_sigkill_timeout=0",
  -- Open MPI 5 has other names for these.
  "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none",
  "TNP_NUM_THREADS=1",
}, " ")

local SECONDS_UNTIL_HUNG = 240

-- Runs LuaJIT with these arguments, without mpirun if `ranks` is nil. Returns the status and the output.
function mpirun.run(ranks, arguments, options)
  local launcher = ranks and ("mpirun -n %d %s"):format(ranks, options or "") or ""
  local command = '%s timeout %d %s luajit %s </dev/null 2>&1; echo "status $?"'
  local pipe = assert(io.popen(command:format(SETTINGS, SECONDS_UNTIL_HUNG, launcher, arguments)))
  local output, status = pipe:read("*a"):match "^(.*)status (%d+)\n$"
  pipe:close()
  assert(status ~= "124", "the job hung:\n" .. output)
  return tonumber(status), output
end

return mpirun
