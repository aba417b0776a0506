"""The general arguments that lead from what the checker establishes to a theorem. No machine checks them.

Each is stated with the hypotheses that the core verifies, so it must change whenever that part of the core does.
"""

from typing import NamedTuple


class Argument(NamedTuple):
    title: str
    text: str
    rests_on: tuple["Argument", ...] = ()


SCHERVISH = Argument(
    "Schervish's conditions",
    r"Let $\ell_0$ and $\ell_1$ be analytic on each of finitely many open pieces, with "
    r"$(1-p)\,\ell_0' + p\,\ell_1' = 0$ and the weight $w = \ell_0' - \ell_1' \ge 0$. "
    r"Let $b$ be the belief. On a piece, the expected loss has the slope $(p - b)\,w(p)$. "
    r"At a jump, let $\ell_0 - \ell_1$ rise by $m \ge 0$, and let a believer in that $p$ be indifferent. "
    r"The expected loss then changes by $(p - b)\,m$. So it never rises as the report moves towards $b$. "
    r"A report of 0 or 1 that risks an infinite loss tempts only one who is certain of it, "
    r"and she does no better elsewhere. "
    r"On a piece where $w$ is not 0 throughout, its zeros are isolated, since it is analytic there. "
    r"If that is so on every piece, the expected loss falls strictly, and no other report ties.",
)
EXCESS_LOSS = Argument(
    "The excess loss",
    r"By Schervish's conditions, the report $p$ expects to lose more than the belief $b$ does by the integral of "
    r"$(t - b)\,w(t)$, where we let $t$ run from $b$ to $p$. Each jump on the way can only add to that. So the excess "
    r"is at least $(p - b)^2 \inf w/2$. Inside a piece, its ratio to $(p - b)^2/2$ tends to $w(b)$ as $p \to b$.",
    (SCHERVISH,),
)
CONCAVITY = Argument(
    "Concavity on pieces",
    r"Let $\alpha > 0$, and let $\ell$ be either loss. On a piece, $\exp(-\alpha\,\ell)$ is concave exactly when "
    r"$\ell'' \ge \alpha\,(\ell')^2$. A concave function is continuous inside $[0, 1]$, and can only drop at an end. "
    r"Where $w$ jumps, $\ell_0' = p\,w$ and $\ell_1' = -(1-p)\,w$ jump in opposite directions, so one loss is not even "
    "convex. Where it does not, the slopes meet, and concave pieces join into a concave whole.",
    (SCHERVISH,),
)
NECESSARY = Argument(
    "What a proper rule must do",
    r"Let $b < c$ be two beliefs, neither of which gains by reporting the other. "
    r"Those two inequalities give $\ell_0(b) \le \ell_0(c)$ and $\ell_1(b) \ge \ell_1(c)$. "
    r"Where the losses are smooth, honesty is a minimum, so $(1-p)\,\ell_0' + p\,\ell_1' = 0$. "
    r"Across a finite jump at $p$, a believer in $p$ is indifferent, or else one at or just beside $p$ would cross.",
)
SEGMENTS = Argument(
    "Segments",
    r"Let $\ell$ be smooth inside the simplex, and continuous on all of it, where it may be $+\infty$. "
    r"Let $\partial_\delta$ be the derivative along a move $\delta$ whose entries sum to 0. "
    r"Call honesty stationary if $\sum_y p_y\,\partial_\delta \ell_y(p) = 0$. "
    r"Let $W_p(\delta) = -\sum_y \delta_y\,\partial_\delta \ell_y(p)$, which is then the second derivative of the "
    r"expected loss at an honest report. Let the report $p = b + t\,\delta$ move away from the belief $b$. "
    r"Since $b = p - t\,\delta$, the expected loss has the slope $t\,W_p(\delta)$. "
    r"So if $W \ge 0$ the loss is proper inside, and by continuity on the boundary too. "
    r"The open segment between any belief and another report lies inside one face, which may be the whole simplex. "
    r"So no other report ties if, along each such segment, $W > 0$ at all but isolated points.",
)
MERGING = Argument(
    "Merging",
    r"Let each summand be stationary, with the weight $w$. "
    r"Then $W_p(\delta) = \sum_i w(p_i)\,\delta_i^2$ inside every face. "
    r"Suppose that $p\,w(p)$ never rises, and that $w(p) + w(1-p) \ge 0$. Then $w \ge 0$ up to $1/2$, "
    r"so at most one term is negative, say the first. Each other $i$ has $p_i\,w(p_i) \ge (1-p_1)\,w(1-p_1)$. "
    r"By the Cauchy-Schwarz inequality, the other terms add at least $w(1-p_1)\,\delta_1^2$, so $W \ge 0$. "
    r"If also $w > 0$ below $1/2$, and the analytic function $w(p) + w(1-p)$ is not 0 throughout, then "
    r"$W > 0$ at all but isolated points of a segment. Segments does the rest.",
    (SEGMENTS,),
)
SLOPES = Argument(
    "Cross slopes",
    r"Let $M_{ij} = \partial \ell_i/\partial x_j$, for a loss that is extended to $x > 0$ by $\ell(x/\sum_j x_j)$. "
    r"Scaling $x$ changes nothing, so $\sum_j M_{ij}\,p_j = 0$. If $M$ is symmetric, that makes honesty stationary, "
    r"and $W_p(\delta) = \sum_{i<j} M_{ij}\,p_i\,p_j\,(\delta_i/p_i - \delta_j/p_j)^2$. "
    r"So $W \ge 0$ if $M_{ij} \ge 0$ for $i \ne j$. If those are positive, $W = 0$ needs $\delta$ to be a multiple "
    r"of $p$, and so to be 0. A face has the same formula over fewer outcomes. Segments does the rest.",
    (SEGMENTS,),
)
CURVATURE = Argument(
    "Curvature",
    r"Let $\kappa > 0$. A proper loss with no jump is $\kappa$-mixable when "
    r"$\kappa\,W_p(\delta) \le \sum_i \delta_i^2/p_i$ inside the simplex, where the right side is the $W$ of log loss "
    r"(van Erven, Reid and Williamson, 2012, for smooth losses). "
    r"The $W$ of a sum is the sum of its terms', so its $1/\kappa^*$ is at most the sum of theirs. "
    r"Let a binary term with the weight $w$ depend on the chance $x$ of some set of outcomes. "
    r"By the Cauchy-Schwarz inequality, its $1/\kappa^*$ is at most $\sup x(1-x)\,w(x)$. "
    r"Such a term may jump at an end, where it only charges a wrong certain report more. That leaves $\kappa^*$ as it "
    r"is, but not always attained: any smaller $\kappa$ leaves room to move the forecast off the boundary, unless the "
    r"experts' losses agree but for the jumps, and then their mean serves.",
    (SEGMENTS,),
)
WORST_EDGE_OF_A_SUM = Argument(
    "The worst edge of a sum",
    r"Let each summand have the weight $w$, where $p\,w(p)$ never falls, and let an edge be $\kappa$-mixable. "
    r"Then $1/p - \kappa\,w(p)$ is a weight that meets both conditions of Merging, which gives the inequality "
    r"of Curvature.",
    (MERGING, CURVATURE),
)
WORST_EDGE_OF_A_NORM = Argument(
    "The worst edge of a norm",
    r"Let $M_{ij} = c\,(p_i\,p_j)^{k-1} S^{1/k - 2}$, with $S = \sum_i p_i^k$, $k > 1$ and $c > 0$. "
    r"Let $q_i = p_i^k/S$, $u_i = \delta_i/p_i$, $m = 1 - 1/k$ and $\lambda = 1/(c\,\kappa)$. "
    r"The inequality of Curvature becomes "
    r"$\sum_i q_i^{1/k} (\lambda - q_i^m)\,u_i^2 + (\sum_i q_i\,u_i)^2 \ge 0$ for every $u$. "
    r"That is plain unless some $q_i^m$, say the first, exceeds $\lambda$. Then it holds exactly when the others are "
    r"below $\lambda$, and $\sum_i q_i/(\lambda - q_i^m) \le 0$. Merging the other $q_i$ into one only makes both "
    r"harder to meet, and gives a point on an edge. So the loss is as mixable as its edges.",
    (SLOPES, CURVATURE),
)
STRONG_MERGING = Argument(
    "Strong properness by merging",
    r"Let each summand have the weight $w$, and let $w(p) + w(1-p) \ge 2\lambda$, as it is if an edge is "
    r"$\lambda$-strongly proper. Let $p\,(w(p) - \lambda)$ never rise. Then $w - \lambda$ meets both conditions of "
    r"Merging, so $W_p(\delta) \ge \lambda\,\|\delta\|^2$. By Segments, the report $b + \delta$ expects to lose "
    r"at least $\lambda\,\|\delta\|^2/2$ more than the belief $b$ does.",
    (MERGING,),
)
RUNNING_SUMS = Argument(
    "Running sums",
    r"Let $\delta$ be a move whose $K$ entries sum to 0, and let $\Delta$ hold its first $K - 1$ running sums. "
    r"Then $\|\delta\|^2 = \Delta^T A\,\Delta$, where we let $A$ have 2 on its diagonal and $-1$ beside it. "
    r"The largest eigenvalue of $A$ is $2 + 2\cos(\pi/K)$. Let each summand have a weight of at least $m$. The "
    r"move then costs at least $m\,\|\delta\|^2/(4 + 4\cos(\pi/K))$. For alike summands no larger bound holds, since "
    r"every running sum of the belief can be near the place where the weight is least.",
)
EUCLIDEAN_SLOPES = Argument(
    "Slopes of a Euclidean norm",
    r"Let $M_{ij} = p_i\,p_j\,m(S)$, with $S = \sum_i p_i^2$ and $m(S) \ge m(1)$. By Lagrange's identity, "
    r"$W_p(\delta) = m(S)\,(S\,\|\delta\|^2 - (p \cdot \delta)^2)$. Let there be $K$ outcomes. The entries of $\delta$ "
    r"sum to 0, so $(p \cdot \delta)^2 \le (S - 1/K)\,\|\delta\|^2$, and $W_p(\delta) \ge m(1)\,\|\delta\|^2/K$. "
    "Equality is approached at a vertex, by a move towards the middle of the opposite face.",
    (SLOPES,),
)
ADDING_RATES = Argument(
    "Adding exp-concave losses",
    r"Let $f$ be $a$-exp-concave, let $g$ be $b$-exp-concave, and let $1/c = 1/a + 1/b$. Then $\exp(-c\,(f + g))$ is "
    r"a weighted geometric mean of two concave functions, and so is concave.",
)
RATE_OF_A_SUM = Argument(
    "Exp-concavity of alike summands",
    r"Let $\ell_y$ be a sum of smooth summands, each in one $p_i$. Let $\delta$ be a move whose entries sum to 0, so "
    r"that a constant may be taken off every slope, and let $g_i$ be what is left of the slope in $p_i$. "
    r"By the Cauchy-Schwarz inequality, $(\sum_i g_i\,\delta_i)^2 \le (\sum_i g_i^2/g_i')\,(\sum_i g_i'\,\delta_i^2)$, "
    r"where a term with $g_i = 0$ is left out. The left side is the square of the slope of $\ell_y$ along $\delta$, "
    r"and the last factor is its second derivative. So let $A$ bound $\sum_i g_i^2/g_i'$ on the simplex. "
    r"Then $\exp(-\ell_y/A)$ is concave inside, and by continuity on the boundary too.",
)
