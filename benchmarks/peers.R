# Times R for the benchmarks. Prints a line for each peer: its name, milliseconds and answers.
# The arguments are a file of doubles, its column names, the job, and the job's own arguments.
arguments <- commandArgs(TRUE)
columns <- strsplit(arguments[2], ",")[[1]]
values <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
d <- setNames(as.data.frame(matrix(values, ncol = length(columns))), columns)
factors <- grep("^[fg]", columns, value = TRUE)
d[factors] <- lapply(d[factors], function(codes) factor(as.integer(codes)))
has_fixest <- requireNamespace("fixest", quietly = TRUE)
if (has_fixest) fixest::setFixest_nthreads(parallel::detectCores())

# Of several ways to do a job, the quickest is reported.
report <- function(name, ...) {
  times <- c()
  for (work in list(...)) {
    deadline <- Sys.time() + 2
    while (Sys.time() < deadline) {
      start <- Sys.time()
      answers <- work()
      times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
    }
  }
  cat(name, 1000 * min(times), sprintf("%.15g", answers), "\n")
}

lines <- function(groups, dense) {
  if (dense) report("lm", function() {
    formulas <- if (groups) c(y ~ g * x, y ~ g + x, y ~ x) else c(y ~ x + z, y ~ 1, y ~ x, y ~ z)
    fits <- lapply(formulas, lm, d)
    pairs <- if (groups) list(2:1, 3:2, c(3, 1)) else list(2:1, c(3, 1), c(4, 1), 2:3, c(2, 4))
    tests <- lapply(pairs, function(pair) anova(fits[[pair[1]]], fits[[pair[2]]]))
    confint(fits[[1]], length(coef(fits[[1]])))
    tests[[1]]$F[2]
  })
  if (groups && has_fixest) report("fixest", function() {
    fits <- lapply(c(y ~ 1 | g[x], y ~ x | g, y ~ x), fixest::feols, d, vcov = "iid")
    (fits[[2]]$ssr - fits[[1]]$ssr) / (groups - 1) / (fits[[1]]$ssr / (nrow(d) - 2 * groups))
  })
}

general <- function(dense) {
  terms <- setdiff(columns, "y")
  if (dense) report("lm", function() {
    table <- anova(lm(reformulate(terms, "y"), d))
    c(table$`Sum Sq`[nrow(table)], table$`F value`[nrow(table) - 1])
  })
  absorbing <- function(absorbed) {
    sides <- list(c("1", setdiff(terms, absorbed)), absorbed)
    right <- sapply(Filter(length, sides), paste, collapse = " + ")
    formula <- as.formula(paste("y ~", paste(right, collapse = " | ")))
    function() fixest::feols(formula, d, vcov = "iid")$ssr
  }
  large <- Filter(function(name) nlevels(d[[name]]) > 10, factors)
  if (has_fixest) report("fixest", absorbing(factors), absorbing(large))
}

means <- function() {
  if (requireNamespace("emmeans", quietly = TRUE)) report("emmeans", function() {
    grid <- suppressMessages(emmeans::emmeans(lm(y ~ g * x, d), ~g))
    found <- summary(pairs(grid), infer = TRUE)
    c(summary(grid)$emmean[1], found$p.value[1])
  })
}

invisible(do.call(arguments[3], as.list(as.integer(arguments[-(1:3)]))))
