# Records what R makes of each spelling. In this folder, run: Rscript spellings.R > spellings.json
library(splines)
d <- data.frame(
  x = c(-2.5, 0.15, 0.25, 0.35, 1, 2, 2.675, 3, 4.5, 5, 7, 8.25, 10, 12),
  z = c(3, 0.5, 1000, 4, 1.5, 9, 2.5, 6, 5, 3.5, 0.25, 8, 7, 100),
  k = c(4, 6, 8, 8, 6, 4, 4, 8, 6, 6, 8, 4, 4, 8),
  g = c("b", "a", "c", "a", "b", "c", "c", "b", "a", "a", "b", "c", "a", "b"),
  f = factor(rep(c("low", "high"), 7), c("low", "high")),
  b = c(TRUE, TRUE, FALSE, TRUE, FALSE, FALSE, TRUE, FALSE, FALSE, TRUE, TRUE, FALSE, TRUE, TRUE),
  y = c(3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7)
)
beyond <- data.frame(x = c(-4, 3.3, 15), z = c(1, 2, 3))
spellings <- c(
  # Operators
  'I(2 * x %% 3)', 'I(-x %% 3)', 'I(x %% -3)', 'I(z / 2 %/% 0.3 * x)', 'I(2 * x %/% 3)',
  'I(x^2 %% 3)', 'I(x %% 2^2)', 'I(z %% 0.1)', 'I(z %/% 0.1)', 'I(-x^2)', 'I(2^-x)', 'I(2^-x * z)',
  'I(1.1^x^2)', 'I(x - -z)', 'I(x - z - 1)', 'I(x / z / 2)', 'I(x * 2L)', 'I(!x > 2)',
  'I(!b & x > 2)', 'I(b | x > 2 & z > 5)', 'I(!b == (x > 2))', 'I(1 + !b)', 'I(b + (x > 2))',
  '(x > 2)', 'sin(2 * pi * x / 7)', 'I(x < Inf & b)',
  # Conditions
  'I(g == "a")', 'I(g != "a")', 'I(k == "6")', 'I(factor(k) == 6)', 'I(factor(k) == "6")',
  'I(b == T)', 'I(b == "TRUE")', 'I(b != FALSE)', 'I(g %in% c("a", "c"))', 'I(!g %in% "a")',
  'I(k %in% c("4", "8"))', 'I(k %in% 5:8)', 'I(2 * k %in% c(4, 8) + x)', 'I(factor(k) %in% c(4, 6))',
  'ifelse(x > 2, x, 0)', 'ifelse(no = x, yes = z, test = b)', 'ifelse(no = x, b, z)',
  'ifelse(k - 6, x, z)', 'ifelse(x > 2, "up", "down")', 'ifelse(b, g, "other")',
  'ifelse(x > 4, "c", ifelse(x > 1, "b", "a"))', 'ifelse(x > 0, log(abs(x)), 0)',
  # Functions of a row
  'round(x)', 'round(x, 1)', 'round(digits = 2, x)', 'round(z, -1)', 'round(x, dig = 1)',
  'log(z, 2)', 'log(base = 3, x = z)', 'floor(log(z, 10))', 'log(z, exp(1))', 'log(2, z)',
  'base::log1p(z)', 'trunc(x)', 'ceiling(x)', 'sign(x)', 'atan2(x = z, y = x)', 'asinh(x)',
  'pmin(x, z, 4)', 'pmax(x - 3, 0)', 'qlogis(z / 1001)', 'plogis(x)', 'qnorm(z / 1001)', 'pnorm(x)',
  # Statistics
  'I(x - mean(x, na.rm = TRUE))', 'I(x - mean(z, 0.1))', 'I(x - mean(z, trim = 0.5))',
  'I(x / sd(x))', 'I(x / var(x))', 'I(x / sum(x))', 'I(x / max(x, z))', 'I(x - min(z, 0.1))',
  'I(x > median(x))', 'I(x - stats::quantile(x, 0.3))', 'I(x - mean(g == "a"))',
  'scale(x, 5, 2)', 'scale(x, 1, 1)', 'scale(x, scale = FALSE)', 'scale(x, center = FALSE)',
  'scale(x, 5)', 'scale(x, F, 2)', 'scale(x, scale = 2)', 'scale(x, min(x), max(x) - min(x))',
  'scale(x, scale = sd(x))',
  # Bases
  'poly(x, 3)', 'poly(x, degree = 2)', 'poly(x, 2, raw = T)', 'poly(raw = TRUE, x, 3)', 'poly(x)',
  'poly(x, z, degree = 2)', 'polym(x, z, degree = 2, raw = TRUE)',
  'bs(x)', 'bs(x, 5)', 'bs(x, knots = 3)', 'bs(x, NULL, c(5, 2), 2)', 'bs(x, df = 3, degree = 1)',
  'bs(x, df = 5, Boundary.knots = c(0, 10))', 'bs(x, knots = median(x))',
  'ns(x)', 'ns(x, 2)', 'ns(x, 3)', 'ns(x, df = 4)', 'splines::ns(x, df = 7)', 'ns(x, knots = c(2, 5))',
  'ns(x, df = 3, Boundary.knots = c(0, 9))', 'ns(x, knots = quantile(x, 1:3 / 4))',
  '0 + ns(x, df = 4, intercept = TRUE)', '0 + ns(x, 2, intercept = TRUE)',
  '0 + ns(x, 7, intercept = TRUE)', '0 + bs(x, df = 5, intercept = TRUE)',
  # Groups
  'as.factor(k)', 'droplevels(f)', 'factor(k, c(8, 4, 6))', 'factor(k, levels = c("8", "6", "4"))',
  'factor(k, labels = c("s", "m", "l"))', 'factor(k, c(8, 6, 4), c("l", "m", "s"))',
  'factor(k, labels = c("s", "big", "big"))', 'factor(g, labels = "L")', 'factor(f, labels = 1:2)',
  'factor(k, levels = seq(10, 2, by = -2))', 'factor(b, c(T, F), c("yes", "no"))',
  'ordered(k)', 'factor(g, ordered = TRUE)', 'ordered(g, levels = c("c", "a", "b"))',
  'relevel(factor(k), ref = "6")', 'relevel(factor(k), 2)', 'relevel(ref = 3, factor(g))',
  'relevel(f, "high")', 'relevel(factor(k, levels = c(8, 6, 4)), ref = "4")',
  'relevel(relevel(factor(g), "b"), "c")', 'factor(relevel(factor(g), "c"))',
  'factor(relevel(factor(g), "c"), labels = c("p", "q", "r"))',
  'relevel(factor(k, labels = c("s", "m", "l")), "l")',
  'C(factor(g), sum)', 'C(factor(g), contr.helmert)', 'C(factor(g), contr = "contr.poly")',
  'C(relevel(factor(g), "c"), contr.sum)', 'C(ordered(k), treatment)',
  'as.numeric(x)', 'as.numeric(b)', 'as.numeric(f)', 'as.numeric(factor(k))', 'as.numeric(x > 2)',
  'as.numeric(factor(b))', 'as.numeric(factor(k, levels = c(8, 5, 6, 4)))', 'as.integer(x)',
  'interaction(g, f)', 'interaction(f, k, sep = ":", lex.order = TRUE)', 'interaction(b, x > 2)',
  'as.numeric(interaction(g, k, drop = TRUE))', 'as.numeric(interaction(g, k))',
  'cut(x, 3)', 'cut(z, c(0, 2.5, 6, 1000))', 'cut(x, c(-Inf, 1, 5, Inf), right = FALSE)',
  'cut(x, c(12, 3, -2.5), include.lowest = TRUE)', 'cut(x, c(-2.5, 3, 12), NULL, TRUE, FALSE)',
  'cut(x, seq(-5, 15, 5), labels = c("d", "c", "b", "a"))', 'cut(x, 4, labels = FALSE)',
  'cut(x, quantile(x), include.lowest = T)', 'cut(x, c(-3, median(x), Inf))',
  'cut(z, c(0, 4.0001, 4.0002, 2000))', 'cut(z, 2, dig.lab = 5)', 'cut(x, 3, ordered_result = TRUE)',
  'cut(x, seq(-3, 12, length.out = 4))', 'relevel(cut(x, c(-3, 1, 5, 12)), "(1,5]")'
)

array <- function(items) paste0("[", paste(items, collapse = ","), "]")
json <- function(v) {
  if (is.character(v) || is.factor(v)) return(array(encodeString(as.character(v), quote = '"')))
  array(if (is.logical(v)) tolower(v) else signif(v, 11))
}
table <- function(t) paste0("{", paste0('"', names(t), '":', sapply(t, json), collapse = ","), "}")
record <- function(spelling) {
  m <- suppressWarnings(lm(as.formula(paste("y ~", spelling)), d))
  design <- model.matrix(m)
  found <- list(design = c(design[, attr(design, "assign") > 0]))
  if (identical(unname(unlist(m$contrasts)), "contr.treatment") && length(m$xlevels))
    found$levels <- m$xlevels[[1]][-1]
  if (grepl("(poly|bs|ns)\\(x", spelling))
    found$beyond <- suppressWarnings(predict(m, beyond))
  paste0(encodeString(spelling, quote = '"'), ":", table(found))
}
cat('{"data":', table(d), ',\n"beyond":', table(beyond), ',\n"spellings":{\n', sep = "")
cat(paste(sapply(spellings, record), collapse = ",\n"), "\n}}\n", sep = "")
