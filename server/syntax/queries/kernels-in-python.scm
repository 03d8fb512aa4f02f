; Kernels that are written in Python itself, or as fragments that a library completes.
(decorator [(identifier) (attribute)] @callee)
(decorator (call function: [(identifier) (attribute)] @callee))
(call
  function: [(identifier) (attribute)] @callee
  (#match? @callee "(ElementwiseKernel|ReductionKernel)$"))
