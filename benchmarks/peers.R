# Times R on one CSV file for peers.py. Prints a line for each peer: name, milliseconds, first F.
arguments <- commandArgs(TRUE)
d <- read.csv(arguments[1], colClasses = c("factor", "numeric", "numeric", "numeric"))
groups <- as.integer(arguments[2])

report <- function(name, work) {
  times <- c()
  while (sum(times) < 2) {
    start <- Sys.time()
    f <- work()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  cat(name, 1000 * min(times), format(f, digits = 15), "\n")
}

if (arguments[3] == "dense") report("lm", function() {
  formulas <- if (groups) c(y ~ g * x, y ~ g + x, y ~ x) else c(y ~ x + z, y ~ 1, y ~ x, y ~ z)
  fits <- lapply(formulas, lm, d)
  pairs <- if (groups) list(2:1, 3:2, c(3, 1)) else list(2:1, c(3, 1), c(4, 1), 2:3, c(2, 4))
  tests <- lapply(pairs, function(pair) anova(fits[[pair[1]]], fits[[pair[2]]]))
  confint(fits[[1]], length(coef(fits[[1]])))
  tests[[1]]$F[2]
})

if (groups && requireNamespace("fixest", quietly = TRUE)) {
  fixest::setFixest_nthreads(parallel::detectCores())
  report("fixest", function() {
    fits <- lapply(c(y ~ 1 | g[x], y ~ x | g, y ~ x), fixest::feols, d, vcov = "iid")
    (fits[[2]]$ssr - fits[[1]]$ssr) / (groups - 1) / (fits[[1]]$ssr / (nrow(d) - 2 * groups))
  })
}
