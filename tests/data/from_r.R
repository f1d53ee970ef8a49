# Writes unbalanced.csv and from_r.json, which holds each expected value beside its R command.
# Run in this folder with emmeans, car, sandwich, lmtest, mvtnorm and jsonlite: Rscript from_r.R
suppressMessages({library(emmeans); library(car); library(sandwich); library(lmtest)})
set.seed(11)
n <- c(a = 9, b = 14, c = 11, d = 17)
d <- data.frame(g = rep(names(n), n), block = sample(c("p", "q", "r"), sum(n), TRUE, c(.5, .3, .2)))
k <- match(d$g, names(n))
d$x <- round(rnorm(nrow(d), 5 + k, 2), 2)
d$z <- round(rlnorm(nrow(d)), 2)
d$flag <- rbinom(nrow(d), 1, 0.3)
d$w <- round(runif(nrow(d), 0.3, 3), 2)
d$dose <- sample(c(1, 2, 4), nrow(d), TRUE)
d$y <- round(c(3, 4, 2, 5)[k] + c(1, 1.2, .6, 1.1)[k] * d$x + .5 * d$z + (d$block == "q") + rnorm(nrow(d)) / sqrt(d$w), 2)
d <- d[sample(nrow(d)), ]
write.csv(d, "unbalanced.csv", row.names = FALSE, quote = FALSE)
d <- read.csv("unbalanced.csv", stringsAsFactors = TRUE)

# Columns: estimate, std_error, df, ci_low, ci_high, p_value.
em <- function(grid, ...) {
  s <- as.data.frame(summary(grid, infer = TRUE, ...))
  unname(as.matrix(s[, c(match("SE", names(s)) + -1:3, ncol(s))]))
}
dunnett <- function(grid, ref) {
  family <- contrast(grid, "trt.vs.ctrl", ref = ref)
  s <- summary(family, adjust = "none")
  chance <- function(t) mvtnorm::pmvt(rep(-t, 3), rep(t, 3), df = s$df[1], corr = cov2cor(vcov(family)),
                                      algorithm = mvtnorm::GenzBretz(5e6, 1e-6))[1]
  t <- uniroot(function(t) chance(t) - 0.95, c(2, 3), tol = 1e-6)$root
  cbind(s$estimate, s$SE, s$df, s$estimate - t * s$SE, s$estimate + t * s$SE, 1 - sapply(abs(s$t.ratio), chance))
}
f <- function(table, row = 2) unlist(table[row, c("F", "Pr(>F)")], use.names = FALSE)
hc <- function(type) function(m, ...) vcovHC(m, type)
rows <- function(m) unname(cbind(fitted(m), resid(m), rstudent(m), hatvalues(m), cooks.distance(m)))
new <- data.frame(g = c("b", "d"), x = c(4, 12), z = c(1, 2), block = c("p", "r"), w = c(1, 2))

commands <- alist(
  means = em(emmeans(lm(y ~ g * x, d), "g")),
  means_at = em(emmeans(lm(y ~ g + x, d), "g", at = list(x = 3))),
  slopes = em(emtrends(lm(y ~ g * x, d), "g", "x")),
  slopes_tukey = em(pairs(emtrends(lm(y ~ g * x, d), "g", "x"))),
  gaps_tukey = em(pairs(emmeans(lm(y ~ g + x, d), "g"))),
  gaps_holm = em(pairs(emmeans(lm(y ~ g + x, d), "g")), adjust = "holm"),
  gaps_bonferroni = em(pairs(emmeans(lm(y ~ g * x, d), "g", at = list(x = 6))), adjust = "bonferroni"),
  gaps_none = em(pairs(emmeans(lm(y ~ g * x, d), "g")), adjust = "none"),
  gaps_dunnett = dunnett(emmeans(lm(y ~ g + x, d), "g"), 2),
  slopes_dunnett = dunnett(emtrends(lm(y ~ g * x, d), "g", "x"), 1),
  further_means = em(emmeans(lm(y ~ block + z + g * x, d), "g")),
  further_transformed_means = em(emmeans(lm(y ~ block * log(z) + flag + g * x, d), "g")),
  further_gaps = em(pairs(emmeans(lm(y ~ block + z + g + x, d), "g"))),
  further_slopes_test = f(anova(lm(y ~ block + z + g + x, d), lm(y ~ block + z + g * x, d))),
  weighted_means = em(emmeans(lm(y ~ z + g * x, d, weights = w), "g")),
  weighted_gaps = em(pairs(emmeans(lm(y ~ g + x, d, weights = w), "g"))),
  weighted_rows = rows(lm(y ~ g * x, d, weights = w)),
  weighted_prediction = unname(predict(lm(y ~ g * x, d, weights = w), new, interval = "prediction", weights = new$w)),
  rows = rows(lm(y ~ block + z + g * x, d)),
  prediction = unname(predict(lm(y ~ block + z + g * x, d), new, interval = "prediction")),
  confidence = unname(predict(lm(y ~ poly(x, 3) + g, d), new, interval = "confidence")),
  HC3_gaps = em(pairs(emmeans(lm(y ~ block + g * x, d), "g", vcov. = hc("HC3")))),
  HC0_slopes_test = f(waldtest(lm(y ~ g + x, d), lm(y ~ g * x, d), vcov = hc("HC0"))),
  HC1_slopes_test = f(waldtest(lm(y ~ g + x, d), lm(y ~ g * x, d), vcov = hc("HC1"))),
  HC2_slopes_test = f(waldtest(lm(y ~ g + x, d), lm(y ~ g * x, d), vcov = hc("HC2"))),
  HC3_slopes_test = f(waldtest(lm(y ~ g + x, d), lm(y ~ g * x, d), vcov = hc("HC3"))),
  HC3_weighted_test = f(waldtest(lm(y ~ x, d, weights = w), lm(y ~ g + x, d, weights = w), vcov = hc("HC3"))),
  largest = f(anova(lm(y ~ x, d), lm(y ~ g + x, d), lm(y ~ g * x, d))),
  lack_of_fit = f(anova(lm(y ~ g * dose, d), lm(y ~ g * factor(dose), d))),
  vif = unname(vif(lm(y ~ x + z + w, d))),
  drop_terms = unname(as.matrix(drop1(lm(y ~ g * block + x + z, d), test = "F")[-1, c(1, 5, 6)])),
  poly = unname(coef(lm(y ~ poly(x, 3), d))),
  relevel = unname(coef(lm(y ~ relevel(g, ref = "c") + x, d))),
  logic = unname(coef(lm(y ~ I(x > 6 & z < 1 | !(w > 1)), d))),
  tukey_tail = outer(c(1, 3, 4.5, 6), c(3, 20, 200), function(q, k) ptukey(q, k, 30, lower.tail = FALSE))
)
found <- lapply(commands, function(call) list(r = paste(deparse(call, 500), collapse = ""), value = suppressMessages(eval(call))))
lines <- sapply(found, jsonlite::toJSON, digits = 12, auto_unbox = TRUE)
writeLines(c("{", paste0('"', names(lines), '": ', lines, c(rep(",", length(lines) - 1), "")), "}"), "from_r.json")
