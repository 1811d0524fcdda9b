/* What each routine of binding/science.h does to one matrix. */
#ifndef TNP_CPU_KERNELS_LINALG_METHODS_H
#define TNP_CPU_KERNELS_LINALG_METHODS_H

#include "backends/cpu/kernels/linalg/problem.h"

Outcome lu_solve(Problem *problem);
Outcome lu_determinant(Problem *problem);
Outcome lu_log_determinant(Problem *problem);
Outcome lu_cofactors(Problem *problem);

Outcome factor_cholesky(Problem *problem);
Outcome factor_qr(Problem *problem);
Outcome factor_eigh(Problem *problem);
Outcome factor_eig(Problem *problem);
Outcome factor_svd(Problem *problem);

#endif
