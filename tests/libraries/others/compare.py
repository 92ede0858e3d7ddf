import torch


def normal(*shape, dtype=torch.float32):
    return torch.randn(shape, device="cuda").to(dtype)


def both_ways(function, reference, *inputs, tolerance=1e-4):
    """Compares the results, and their gradients by each input of floats."""
    outcomes = []
    for each in function, reference:
        copies = [x.clone().requires_grad_(x.is_floating_point()) for x in inputs]
        result = each(*copies)
        kept = result.detach().clone()
        weights = torch.arange(result.numel(), device="cuda").cos().view_as(result)
        result.backward(weights)
        outcomes.append([kept, *(x.grad for x in copies if x.requires_grad)])
    torch.testing.assert_close(*outcomes, rtol=tolerance, atol=tolerance)
