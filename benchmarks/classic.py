"""The two textbook recipes, in PyTorch and GPyTorch, in f32."""

import itertools
import math
from collections.abc import Callable

import gpytorch
import torch
import torch._dynamo  # Adam would import it on first use, inside the timed fit.
from gpytorch.constraints import GreaterThan
from torch import Tensor, nn

from peers import Predictor, fit_modes, pod
from studies import Matrix

LATENT = 16


def tensor(values: Matrix) -> Tensor:
    return torch.from_numpy(values).float()


def descend(model: nn.Module, loss: Callable[[], Tensor], epochs: int, rate: float) -> None:
    """Full-batch Adam."""
    adam = torch.optim.Adam(model.parameters(), lr=rate)
    for _ in range(epochs):
        loss().backward()
        adam.step()
        adam.zero_grad()


class RbfProcess(gpytorch.models.ExactGP):
    """A constant mean, an RBF kernel with a length scale per input, and almost no noise."""

    def __init__(self, inputs: Tensor, targets: Tensor) -> None:
        likelihood = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=GreaterThan(1e-12))
        likelihood.noise = 2e-12
        super().__init__(inputs, targets, likelihood)
        # The prior's length scales grow with the square root of the number of inputs.
        dimensions = inputs.shape[1]
        prior = gpytorch.priors.LogNormalPrior(2**0.5 + 0.5 * math.log(dimensions), 3**0.5)
        self.mean = gpytorch.means.ConstantMean()
        self.covariance = gpytorch.kernels.ScaleKernel(
            gpytorch.kernels.RBFKernel(
                ard_num_dims=dimensions,
                lengthscale_prior=prior,
                lengthscale_constraint=GreaterThan(0.025, transform=None, initial_value=prior.mode),
            )
        )

    def forward(self, inputs: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(self.mean(inputs), self.covariance(inputs))


def fit_gp(inputs: Matrix, fields: Matrix) -> Predictor:
    """The modes that hold 0.9999 of the energy, and 500 Adam steps on each one's likelihood."""
    known = tensor(inputs)

    def fit_mode(mode: Matrix) -> Predictor:
        centre, spread = mode.mean(), mode.std()
        targets = tensor((mode - centre) / spread)
        process = RbfProcess(known, targets)
        likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(process.likelihood, process)
        # In f32 the kernel matrix needs more jitter than the default three tries reach.
        jitter = gpytorch.settings.cholesky_max_tries
        with jitter(6):
            descend(process, lambda: -likelihood(process(known), targets), epochs=500, rate=0.01)

        def predict(at: Matrix) -> Matrix:
            with jitter(6), torch.no_grad():
                return centre + spread * process.eval()(tensor(at)).mean.numpy()

        return predict

    return fit_modes(fields, pod(fields, energy=0.9999), fit_mode)


def perceptron(widths: list[int]) -> nn.Sequential:
    """SiLU between the layers, Xavier normal weights and zero biases."""
    network = nn.Sequential()
    for narrow, wide in itertools.pairwise(widths):
        if len(network):
            network.append(nn.SiLU())
        layer = nn.Linear(narrow, wide)
        nn.init.xavier_normal_(layer.weight)
        nn.init.zeros_(layer.bias)
        network.append(layer)
    return network


def regress(network: nn.Module, inputs: Tensor, targets: Tensor, epochs: int) -> None:
    descend(network, lambda: nn.functional.mse_loss(network(inputs), targets), epochs, rate=1e-3)


def fit_autoencoder(inputs: Matrix, fields: Matrix) -> Predictor:
    """An n-256-64-16 autoencoder, then a d-32-32-16 network from the inputs to its code."""

    def standardised(at: Matrix) -> Tensor:
        return tensor((at - inputs.mean(axis=0)) / inputs.std(axis=0))

    torch.manual_seed(0)
    funnel = [fields.shape[1], 256, 64, LATENT]
    encoder, decoder = perceptron(funnel), perceptron(funnel[::-1])
    coder = perceptron([inputs.shape[1], 32, 32, LATENT])
    snapshots = tensor(fields)
    regress(nn.Sequential(encoder, decoder), snapshots, snapshots, epochs=5000)
    regress(coder, standardised(inputs), encoder(snapshots).detach(), epochs=2000)
    return lambda at: decoder(coder(standardised(at))).detach().numpy()
